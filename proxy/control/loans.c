#include "proxy/control/loans.h"

#include "proxy/control/questions.h"

#include <strings.h>

enum {
    ANSWER_MS = 30 * 1000
};

void loans_ask(struct proxy *proxy, uint16_t client_port, loans_done *done, void *owner)
{
    question_ask(proxy, PROXY_WHOSE, client_port, ANSWER_MS, done, owner);
}

/* A rule's text is in lower case, and the command's is as it was typed. */
static bool is_held(const string_list *held, const struct host_rule *rule)
{
    VEC_EACH (text, held)
        if (!strcasecmp(*text, rule->text))
            return true;
    return false;
}

struct host_rules loans_narrow(struct host_rules rules, const string_list *held,
                               struct arena *arena)
{
    const host_rule_list all = rules.allowed;

    if (!rules.lends)
        return rules;
    rules.allowed = (host_rule_list){0};
    VEC_EACH (rule, &all)
        if (!rule->lent || is_held(held, rule))
            VEC_PUSH(arena, &rules.allowed, *rule);
    return rules;
}
