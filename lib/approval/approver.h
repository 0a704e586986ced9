/* What the policy's `approver` answers. */
#pragma once

#include "lib/credentials/program.h"

enum approver_word {
    APPROVER_DENY,
    APPROVER_ASK,
    APPROVER_ALLOW,
    APPROVER_ALLOW_SESSION,
};

/* For when it has ended. Fails for all but exit status 0 and one of the words. */
bool approver_read_answer(struct program *approver, enum approver_word *word, struct error *err);
