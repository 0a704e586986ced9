/* One change to the files that a command has asked for, with its paths resolved. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum change_kind {
    CHANGE_WRITE,      /* a file that exists is opened for writing, or truncated */
    CHANGE_MAKE,       /* a file, folder, symbolic link, FIFO or socket */
    CHANGE_REMOVE,     /* unlink or rmdir */
    CHANGE_RENAME,     /* from `source` */
    CHANGE_LINK,       /* a hard link to `source` */
    CHANGE_ATTRIBUTES, /* mode, owner, times, extended attributes or chattr's flags */
};

struct entry {
    int folder;       /* O_PATH; -1 if the file was reached through a descriptor */
    const char *name; /* in that folder */
    const char *path; /* absolute, with no link in it; NULL only for a source made by O_TMPFILE */
    mode_t type;      /* the S_IFMT bits of what is there now; 0 if there is nothing */
};

struct change {
    enum change_kind kind;
    struct entry target;
    struct entry source;
    mode_t mode;           /* CHANGE_MAKE: type and permissions, before the umask */
    mode_t umask;          /* CHANGE_MAKE: the caller's, which is also this thread's */
    int flags;             /* those of open, unlinkat or renameat2 */
    const char *link_text; /* of a new symbolic link */
    pid_t thread;          /* the caller, in the guard's pid namespace */
    pid_t process;
    /* The caller's own Landlock rules may forbid writing there, so the judge must not write for it.
     */
    bool is_barred;
    const struct git_named *named; /* git_named_above for the target, if that is known; else NULL */
    bool counts;                   /* set by the judge: it is to be put on record */
    long result;                   /* once it has been made or has failed: 0 or a negative errno */
    int descriptor; /* -1; with JUDGE_DONE for an open, what the caller gets. The guard closes it */
    void *memo;     /* for the judge, from before the change to after it */
};
