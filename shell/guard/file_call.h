/*
 * One call that changes files, while the guard works on it. Functions report failure by a negative
 * errno.
 */
#pragma once

#include "shell/guard/backup.h"
#include "shell/guard/judge.h"
#include "shell/guard/lookup.h"
#include "shell/guard/nested.h"

/* As an answer: something has changed since the paths were resolved, so start over. */
#define CALL_AGAIN (LONG_MIN + 2)
/* As an answer: see JUDGE_WAIT. */
#define CALL_WAIT (LONG_MIN + 3)

/* What all such calls share. */
struct files {
    struct judge judge;
    struct backup backup;
    struct steps *steps;
    struct nested nested;
    struct arena arena;
    VEC(struct stat)
    granted_devices;        /* that Landlock lets commands open; a folder for its terminals */
    bool fences_truncation; /* Landlock refuses a command's own O_TRUNC; from ABI 3 */
    /*
     * Held from the lookup to the change, so that the path that was judged is still the file's.
     * Only a rename can alter a path, and the calls that need more hold it exclusively too.
     */
    pthread_rwlock_t names;
    pthread_rwlock_t handovers; /* shared while a caller has a new file that we have yet to close */
};

/* A path among the arguments. */
struct operand {
    int fd;           /* the caller's, or AT_FDCWD */
    uint64_t address; /* in its memory */
    bool is_path;     /* else the call is about `fd` itself */
    const char *path; /* our copy, once it has been read */
    int start;        /* our copy of `fd`, once it has been needed; else -1 */
    struct place place;
};

struct file_call {
    struct files *files;
    struct trap *trap;
    struct arena arena;
    bool locked;
    struct operand target;
    struct operand source;
    int flags;
    const __u64 *values; /* the arguments after the paths */
    uint64_t resolve;    /* openat2's */
    const void *data;    /* what the handler has copied for the change */
    struct change change;
};

/*
 * The guard closes its descriptor of a new file only after the caller has gone on, which saves a
 * round trip. Until then the file cannot be run or leased, and a lock on it outlasts the caller's
 * own close. So the calls that lead to those wait here first.
 */
void files_await_handovers(struct files *files);

/* Takes the lock, unless the call has it. Read the caller's memory first, as that can sleep. */
void call_lock(struct file_call *call, bool exclusively);
void call_unlock(struct file_call *call);

/* Sets operand->path, once. */
int call_read_path(struct file_call *call, struct operand *operand);

/* Sets operand->place; see struct lookup. `empty_is_descriptor` is as AT_EMPTY_PATH. */
int call_resolve(struct file_call *call, struct operand *operand, enum lookup_goal goal,
                 bool empty_is_descriptor, bool creates);

/* Fills in an entry of call->change. For a place that holds no file, it looks at the name. */
int call_describe(struct file_call *call, const struct place *place, struct entry *entry);

/* Gives this thread the caller's umask. */
int call_take_umask(struct file_call *call);

/* Makes a system call on the call's places, and returns its result or a negative errno. */
typedef long call_action(const struct file_call *call);

/* Runs an action that needs no judging, under the caller's own Landlock rules. */
long call_run(struct file_call *call, call_action *action);

/* Has call->change judged, and if it passes, runs the action. See also change.descriptor. */
long call_change(struct file_call *call, enum change_kind kind, call_action *action);

/* The action that removes the target: a folder if change.flags has AT_REMOVEDIR. */
long call_unlink(const struct file_call *call);

/* For an action's return statement. */
long call_result(long returned);

bool is_on_read_only_mount(int fd);

/* Of the target's file. */
bool is_on_writable_mount_in_view(struct file_call *call);
