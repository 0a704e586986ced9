/*
 * Keeps what commands' changes are about to destroy in the workspace, for `sbxctl undo`.
 *
 * A change is recorded ahead of the judge, which makes some changes itself, and its records are
 * taken back if it fails. Within a part, a file is kept only the first time.
 *
 * To tell a command's writes from a person's later ones, the history needs the state in which the
 * command left each file. The guard sees no write and no close. So a thread looks at the changed
 * files within milliseconds, and seals each once nothing has it open for writing. A call's client
 * does not exit before that.
 *
 * Unlike the rest of the guard, this holds two folders of the host's tree: the history, and the
 * workspace on the same mount. It gives neither to a command, and opens nothing in the second.
 */
#pragma once

#include "lib/change/change.h"
#include "shell/guard/backup_state.h"
#include "shell/guard/lookup.h"

/* One change, from backup_before to backup_after. */
struct kept_change {
    bool is_locked;
    struct open_part *part; /* NULL if there is nothing to keep */
    struct arena arena;
    struct busy_name busy;
    VEC(struct touch) touches;
    struct spot arrival; /* of a folder that is moved in from outside the workspace */
    const char *unseen;  /* a path that is about to go, and could not be looked at; or NULL */
    int opened;          /* the folder of a file that was reached through a descriptor */
};

/* In change.flags for CHANGE_ATTRIBUTES: it is about extended attributes or chattr's flags. */
#define BACKUP_EXTENDED 1

enum {
    BACKUP_AGAIN = 1, /* the name no longer leads to the file; resolve it anew */
    BACKUP_SKIP = 2,  /* answer that it worked, and do nothing */
};

void backup_start(struct backup *backup, struct judge *judge, pthread_rwlock_t *handovers);

/* With each plan. The next function then brings the folders, if the terms name any. */
void backup_update(struct backup *backup, const struct history_terms *terms);

/* Takes the descriptor. */
void backup_take_folder(struct backup *backup, int folder, bool is_workspace);

/*
 * `file` is the place of the file that is written, linked to or given attributes. Returns 0, a
 * negative errno or one of the above. Call backup_after whatever it returns.
 */
long backup_before(struct backup *backup, struct kept_change *kept, const struct change *change,
                   const struct place *file, struct steps *steps);

enum change_outcome {
    OUTCOME_FAILED,
    OUTCOME_MADE,
    OUTCOME_JUDGED, /* the judge has made it in its own way, or will */
    OUTCOME_WAITS,
};

void backup_after(struct backup *backup, struct kept_change *kept, const struct change *change,
                  enum change_outcome outcome);

/* Once the wait after an OUTCOME_WAITS is over. */
void backup_waited(struct backup *backup);

/* For the guard's end, which is the session's. It may kill the commands that are left. */
void backup_stop(struct backup *backup);
