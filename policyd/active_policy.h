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
struct current {
    struct reading good;    /* not whole if there has been none */
    struct reading refused; /* its fault's text is empty while the files are in force */
    bool in_doubt;          /* the parser failed, so `refused` may be good, and is tried again */
    struct saving saving;
};

/* Reads the files, and returns whether they have changed. */
bool current_refresh(struct current *current);

/* Tells the audit log and stderr how things stand. */
void current_report(const struct current *current);

/* Asks about the policy of one account. `question` may be NULL for PARSER_POLICY alone. */
bool current_ask(const struct current *current, struct terms *terms, struct arena *arena,
                 const struct policy_account *account, const struct question *question,
                 struct error *err);

/* Fails if no reading was ever good, or while the last is in doubt. */
bool current_is_usable(const struct current *current, struct error *err);
