/* Whether this host can run the guard; see shell/guard/guard.h. */
#pragma once

/* Returns NULL if it can, and else what is in the way, as words that can follow "because". */
const char *guard_obstacle(void);
