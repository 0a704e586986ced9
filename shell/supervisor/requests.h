/* All that a supervisor does for its peers: the messages of lib/wire/supervisor.h. */
#pragma once

#include "shell/supervisor/upkeep.h"

/* For a peer whose descriptor is readable. Drops it when it has gone, or has had its last answer.
 */
void requests_serve(struct supervisor *supervisor, struct peer *peer);
