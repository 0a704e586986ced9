/* What root must know of a policy, as the parser has worked it out. */
#pragma once

#include "lib/policy/load.h"
#include "policyd/parser/parser.h"

struct question {
    enum parser_message type;
    string_list hosts;
    unsigned port;
    string_list variables;
};

struct parser_reply {
    bool answered; /* so that a failure lies in the files or hosts, and is no passing fault */
    string_list of[TERMS];
};

/* Runs the parser, and waits at most DAEMON_PATIENCE_SECONDS for it. */
bool parser_reply_ask(struct parser_reply *terms, struct arena *arena,
                      const policy_documents *documents, const struct policy_account *account,
                      const struct question *question, struct error *err);

/* Whether the documents are a valid policy for every account. */
bool parser_reply_check(bool *answered, const policy_documents *documents, struct error *err);

/* Where the term has no text at that index, these return NULL and 0. */
const char *parser_reply_text(const struct parser_reply *terms, enum term term, size_t index);
long parser_reply_number(const struct parser_reply *terms, enum term term, size_t index);
