/* The proxy parses what its clients and their servers send, and holds secrets. So it locks itself
 * in. */
#pragma once

#include "lib/base/error.h"

/* No core dump, no debugger and no new privileges; then both of the others. It can't be undone. */
bool confine_proxy(struct error *err);

/* Landlock: it may read what name lookup and certificate checks need, and change nothing. */
bool confine_files(struct error *err);

/* Seccomp: any call that is not listed fails with ENOSYS. */
bool confine_calls(struct error *err);
