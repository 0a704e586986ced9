/* One run of the policy's `approver`. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <sys/types.h>

struct approver {
    pid_t pid;
    int ended; /* readable once it has ended; -1 while none runs */
    int output;
};

/* Whom root runs it as, with no further group. Zeroed, it stands for the holder's own user. */
struct approver_user {
    uid_t uid;
    gid_t gid;
};

enum approver_word {
    APPROVER_DENY,
    APPROVER_ASK,
    APPROVER_ALLOW,
    APPROVER_ALLOW_SESSION,
};

/* Refuses a program that anyone but root and this user could change. `home` may be NULL. */
bool approver_start(struct approver *approver, struct arena *arena, const char *program,
                    const struct approver_user *user, const char *home, const char *json,
                    struct error *err);

/* For when it has ended. Fails for all but exit status 0 and one of the words. */
bool approver_read_answer(struct approver *approver, enum approver_word *word, struct error *err);

/* Ends it with its process group, if one runs. */
void approver_stop(struct approver *approver);
