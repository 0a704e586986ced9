/*
 * Looks at files and variables, and keeps each question with its answer. Whatever is computed from
 * these looks alone stays right for as long as the answers stay the same, which proof.h checks.
 *
 * Of a `struct stat`, only the type, the permissions and the owner count as the answer. Code that
 * depends on a file's size, inode or content must also call recorder_stamp or recorder_read.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/fs/glob.h"
#include "lib/fs/resolve.h"

#include <time.h>

enum look_kind {
    LOOK_STAT,
    LOOK_ACCESS,
    LOOK_RESOLVE,
    LOOK_STAMP,
    LOOK_LIST,
    LOOK_SIZES,
    LOOK_GLOB,
};

struct look {
    enum look_kind kind;
    int flags;           /* fstatat's, faccessat's mode, or whether a stamp is a regular file's */
    const char *path;    /* absolute */
    const char *pattern; /* a pattern; glob_find's name if `flags` is a depth; or other files */
    const char *answer;  /* equal texts mean equal answers */
};

/* A zeroed recorder keeps no looks, only `failure`. Each function also takes NULL for a recorder.
 */
struct recorder {
    struct arena arena;
    bool keeps;
    struct timespec started;
    VEC(struct look) looks;
    struct map variables; /* the names that were asked for */
    bool unsure;          /* some answer may change without a trace */
    /*
     * ENOENT and the like describe a file. ENOMEM, EIO and the like mean that we could not look,
     * and such a file must not pass for an absent one. This is the first such error, or 0.
     */
    int failure;
    const char *failed_path;
};

/* Forgets all earlier looks, and keeps those that follow. */
void recorder_start(struct recorder *recorder);
void recorder_free(struct recorder *recorder);

/* As variables_get. */
const char *recorder_variable(struct recorder *recorder, const string_list *variables,
                              const char *name);
/* Notes that any variable with this value, whatever its name, would have counted. */
void recorder_value(struct recorder *recorder, const char *value);
/* Whether either of those was asked. */
bool recorder_has_variable(const struct recorder *recorder, struct arena *arena, const char *name,
                           const char *value);

/* As fstatat and faccessat with AT_EACCESS. `info` may be NULL. Both fail with errno. */
bool recorder_stat(struct recorder *recorder, const char *path, struct stat *info, int flags);
bool recorder_access(struct recorder *recorder, const char *path, int mode);

/* As resolve_path and resolve_folder. */
bool recorder_resolve(struct recorder *recorder, struct resolved *found, struct arena *arena,
                      const char *path);
const char *recorder_folder(struct recorder *recorder, struct arena *arena, const char *path);

/*
 * Before a file is read by other means: any change to it since recorder_start counts.
 * Returns whether it exists, or fails with errno.
 */
bool recorder_stamp(struct recorder *recorder, const char *path);

/* As io_read_file. */
char *recorder_read(struct recorder *recorder, struct arena *arena, const char *path, size_t limit,
                    size_t *length);

/* What a folder holds, sorted by name whatever the case. It lasts as long as `listings`. */
const struct listing *recorder_list(struct recorder *recorder, struct listings *listings,
                                    const char *path);

/* As glob_expand_with. */
bool recorder_glob(struct recorder *recorder, struct glob_result *result, struct arena *arena,
                   struct listings *listings, const char *base, const char *pattern,
                   struct error *err);

/* As glob_find. */
void recorder_find(struct recorder *recorder, struct glob_result *result, struct arena *arena,
                   struct listings *listings, const char *base, const char *name, int depth);

/* Files of other sizes match none. */
enum {
    SAME_SIZE_LEAST = 16, /* shorter files are equal by chance */
    SAME_SIZE_MOST = 256 << 10,
};

/*
 * The files in a listed folder that have the size of one of `others`, which has a path on each
 * line, and are not among those. Other changes of a size do not count.
 */
string_list recorder_same_size(struct recorder *recorder, struct arena *arena,
                               const struct listing *listing, const char *others);

/* The real paths of what the looks so far found absent, or their patterns have missed. Slow. */
struct map recorder_list_missed(const struct recorder *recorder, struct arena *arena);

/* After a look by other means has failed: sets `failure` if errno is such an error. */
void recorder_fail(struct recorder *recorder, const char *path);

/* Whether the file changed so near to `since`, or after, that its time may hide another change. */
bool stamp_is_racy(const struct stat *info, const struct timespec *since);

/* Makes a look again, and returns its answer. For LOOK_GLOB it also fills in `matches`. */
const char *look_again(const struct look *look, struct arena *arena, struct listings *listings,
                       struct glob_result *matches);
