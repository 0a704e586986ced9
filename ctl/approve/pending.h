/* The requests that wait: the caller's own, and for an admin those of enrolled accounts. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"
#include "lib/wire/approval.h"

#include <sys/types.h>

struct listed_request {
    const char *socket;
    uid_t holder;
    const char *json;
    /* Escaped, and "" if it has none. */
    const char *id, *kind, *account, *asks, *rule, *folder, *command, *time, *expires;
    const char *secrets, *machine;
    const char *diff; /* not escaped, as it has several lines */
};

struct listed_requests {
    VEC(struct listed_request) all; /* oldest first */
    const char *withheld;           /* why there are others that the caller may not see, or NULL */
};

/* Fails where the caller can answer nothing at all. */
bool pending_check_caller(struct arena *arena, struct error *err);

struct listed_requests pending_find(struct arena *arena);

void pending_print(const struct listed_request *request);

/* Prints what became of it. `seconds` is for APPROVAL_TIMED. */
bool pending_answer(const struct listed_request *request, struct arena *arena,
                    enum approval_scope scope, long seconds, struct error *err);
