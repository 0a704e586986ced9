/* What an approver is asked. */
#pragma once

#include "lib/base/arena.h"
#include "lib/wire/approval.h"

#include <sys/types.h>

struct approval_request {
    enum approval_kind kind;
    const char *id;
    uid_t uid;
    const char *account; /* NULL when standalone */
    const char *reason;  /* the rule that asks */
    string_list hosts;   /* valid patterns, as they would be saved */
    string_list secrets; /* the masks whose real values those hosts would get */

    const char *session; /* these two are NULL if they are not known */
    const char *step;

    const char *host; /* these two are for a connection */
    unsigned port;
    const char *folder;  /* a command's; or, standalone, that session's workspace */
    const char *command; /* with secrets taken out; NULL for a connection */
    const char *path;    /* these two are for a write: its first file, and the change to all */
    const char *diff;
};

const char *approval_kind_name(enum approval_kind kind);
const char *approval_scope_name(enum approval_scope scope);

/* In UTC, by RFC 3339. */
const char *approval_time(struct arena *arena, time_t when);

/* Puts a connection's host and port among the hosts. */
void approval_request_add_target(struct approval_request *request, struct arena *arena);

/* What is wanted, short of a command's text: "to connect to pypi.org:443". */
const char *approval_request_wish(const struct approval_request *request, struct arena *arena);

/* One line, with no line end. The request waits from now on, for `seconds`. */
const char *approval_request_json(const struct approval_request *request, struct arena *arena,
                                  long seconds);
