/* What compile.c and the code that installs its programs agree on. */
#pragma once

/* One program for each. */
enum unix_sockets {
    UNIX_FREE,       /* the policy or Landlock settles which ones answer */
    UNIX_GUARDED,    /* the guard does; see shell/guard/sockets.h */
    UNIX_PAIRS_ONLY, /* nothing can, so only connected pairs may be made */
};

/* Stands in the program for message_pass(). Neither half occurs elsewhere in it. */
#define FILTER_BLANK_PASS 0x5a5a1111a5a52222ULL
