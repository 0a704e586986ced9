#include "policyd/parser_reply.h"

#include "lib/base/io.h"
#include "lib/daemon/policy_bundle.h"
#include "lib/wire/blob.h"
#include "lib/wire/daemon.h"
#include "lib/wire/message.h"
#include "policyd/helper.h"

#include <errno.h>
#include <stdlib.h>

/* Replaces the message with its answer. Fails with errno. */
static bool exchange(struct message *message)
{
    struct helper parser;

    if (!helper_start(&parser, PARSER_NAME))
        return false;
    bool heard = message_send(parser.socket, message, 0) && helper_receive(&parser, message);
    helper_stop(&parser);
    return heard;
}

static bool sort_texts(struct parser_reply *terms, struct arena *arena, int blob)
{
    string_list texts;

    if (!blob_read_list(&texts, arena, blob, DAEMON_POLICY_LIMIT))
        return false;
    errno = EBADMSG;
    VEC_EACH (text, &texts) {
        unsigned term = (unsigned)(**text - TERM_LETTER);
        if (term >= TERMS)
            return false;
        VEC_PUSH(arena, &terms->of[term], *text + 1);
    }
    return true;
}

static bool unanswered(struct error *err)
{
    return error_set(err, "sbxpolicyd has no answer from its parser of policy: %m; try again, or "
                          "ask an admin to see its log");
}

bool parser_reply_ask(struct parser_reply *terms, struct arena *arena,
                      const policy_documents *documents, const struct policy_account *account,
                      const struct question *question, struct error *err)
{
    AUTO_CLOSE int policy_bundle =
        policy_bundle_write(arena, account, documents, &question->variables);
    struct message message;

    *terms = (struct parser_reply){0};
    message_start(&message, question->type);
    message.fd = policy_bundle;
    message_put_number(&message, question->port);
    VEC_EACH (host, &question->hosts)
        message_put_text(&message, *host);
    if (policy_bundle < 0 || !exchange(&message))
        return unanswered(err);
    AUTO_CLOSE int blob = message.fd;
    if (message.type == PARSER_ANSWER)
        return (terms->answered = sort_texts(terms, arena, blob)) || unanswered(err);
    terms->answered = true;
    enum error_kind kind =
        message_get_number(&message) == ERROR_REFUSED ? ERROR_REFUSED : ERROR_FAULT;
    error_format(err, kind, "%s", message_get_text(&message));
    return false;
}

bool parser_reply_check(bool *answered, const policy_documents *documents, struct error *err)
{
    const struct policy_account nobody = {.name = "", .home = "/"};
    struct arena arena = {0};
    struct parser_reply terms;

    bool valid = parser_reply_ask(&terms, &arena, documents, &nobody,
                                  &(struct question){.type = PARSER_POLICY}, err);
    *answered = terms.answered;
    arena_free(&arena);
    return valid;
}

const char *parser_reply_text(const struct parser_reply *terms, enum term term, size_t index)
{
    return index < terms->of[term].count ? terms->of[term].items[index] : NULL;
}

long parser_reply_number(const struct parser_reply *terms, enum term term, size_t index)
{
    return strtol(parser_reply_text(terms, term, index) ?: "0", NULL, 10);
}
