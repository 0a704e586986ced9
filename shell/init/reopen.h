/* Opens a file that a caller has passed, and the view does not show, on a mount of its own. */
#pragma once

#include "backends/mount/view.h"

/* Answers a SPAWNER_REOPEN on the socket that came with it. */
void reopen_serve(struct view *view, int socket);
