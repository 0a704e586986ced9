/* Notes on localhost, which the sandbox and the host each have their own of. */
#pragma once

#include "lib/plan/plan.h"

/* The TCP ports on which something listens, in the network of the process whose /proc folder it is.
 */
port_list ports_listening(struct arena *arena, const char *process);

bool ports_have(const port_list *ports, uint16_t port);

/* Those of a sandbox's that the host cannot reach, less the sandbox's own services. */
port_list ports_unpublished(struct arena *arena, const char *process, const struct plan *plan);

const char *ports_publish_note(struct arena *arena, uint16_t port);

/* For a failed command: a note if `text` names a port of localhost that only the host listens on.
 */
const char *ports_reach_note(struct arena *arena, const char *text, const char *process);
