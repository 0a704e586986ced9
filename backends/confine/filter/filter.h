/* What compile.c and the code that installs its programs, or answers them, agree on. */
#pragma once

#include <stdbool.h>

enum unix_sockets {
    UNIX_FREE,       /* the policy or Landlock settles which ones answer */
    UNIX_FENCED,     /* Landlock does, and the guard connects to those that a later plan allows */
    UNIX_GUARDED,    /* the guard does; see shell/guard/sockets.h */
    UNIX_PAIRS_ONLY, /* nothing can, so only connected pairs may be made */
};

/* UNIX_FENCED goes only with guarded files, and UNIX_PAIRS_ONLY only without. */
struct filter_choice {
    enum unix_sockets unix_sockets;
    bool files; /* the guard makes the changes to them; see shell/guard/files.h */
};

/* Newer than Debian 12's headers and libseccomp, and the same on every architecture. */
enum {
    CALL_FCHMODAT2 = 452,
    CALL_SETXATTRAT = 463,
    CALL_REMOVEXATTRAT = 466,
    CALL_OPEN_TREE_ATTR = 467,
    CALL_FILE_SETATTR = 469,
};

/* Stands in the program for pass_value(). Neither half occurs elsewhere in it. */
#define FILTER_BLANK_PASS 0x5a5a1111a5a52222ULL
/* And these for the account's ids. */
#define FILTER_BLANK_USER 0x5a5a3333U
#define FILTER_BLANK_GROUP 0x5a5a4444U
