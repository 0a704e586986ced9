/* The managed policy in force: the last reading of the files that was good. */
#pragma once

#include "lib/policy/parse/saving.h"
#include "policyd/parser_reply.h"

enum {
    CURRENT_REFRESH_MS = 1000 /* for running proxies; each new command has the files read anew */
};

struct reading {
    struct arena arena;
    policy_documents documents;
    bool whole;
    struct error fault;
};

/* Ready for use when zeroed. */
struct active_policy {
    struct reading good;    /* not whole if there has been none */
    struct reading refused; /* its fault's text is empty while the files are in force */
    bool in_doubt;          /* the parser failed, so `refused` may be good, and is tried again */
    struct saving saving;
};

/* Reads the files, and returns whether they have changed. */
bool active_policy_refresh(struct active_policy *current);

/*
 * For the daemon's first process, after a change. Saves a good policy, or falls back on the saved
 * one if it has had none. Then tells the audit log and stderr how things stand.
 */
void active_policy_settle(struct active_policy *current);

/* Asks about the policy of one account. `question` may be NULL for PARSER_POLICY alone. */
bool active_policy_ask(const struct active_policy *current, struct parser_reply *terms,
                       struct arena *arena, const struct policy_account *account,
                       const struct question *question, struct error *err);

/* Fails if no reading was ever good, or while the last is in doubt. */
bool active_policy_is_usable(const struct active_policy *current, struct error *err);
