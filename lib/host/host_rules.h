/* Who may be connected to: pure decisions from allowedDomains and deniedDomains. */
#pragma once

#include "lib/host/host_pattern.h"
#include "lib/host/host_target.h"

/* How the reason for an unlisted host begins, and all of it for one that is let through. */
#define HOST_UNLISTED_REASON "not in network.allowedDomains"
#define HOST_LET_THROUGH_REASON HOST_UNLISTED_REASON "; let through, as network.unlisted is \"log\""

/* The proxy's notice of such a host is "reached HOST:PORT: REASON". It shows if this is set. */
#define HOST_LET_THROUGH_NOTICE "reached "
#define HOST_LET_THROUGH_VARIABLE "SBXSH_SHOW_UNLISTED"

struct host_rule {
    struct host_pattern pattern;
    const char *text;   /* as written */
    const char *source; /* "/etc/sbxsh/policy.conf:12" */
    const char *reason; /* from deniedDomainReasons; or NULL */
    bool lent;          /* by --allow-host, to one command */
    bool public_only;   /* Copilot's, without allowLocalNetwork */
};

typedef VEC(struct host_rule) host_rule_list;

/* Refuses everything when zeroed. */
struct host_rules {
    host_rule_list allowed;
    host_rule_list denied;
    const char *unlisted_remedy; /* may be NULL */
    bool lends;                  /* some rule is lent */
    bool asks;                   /* an unlisted host waits for an approval */
    struct host_rule approval;   /* if it has a text, it allows what no list names */
};

enum host_outcome {
    HOST_UNLISTED,
    HOST_DENIED,
    HOST_RESERVED, /* an address that only a rule for that address opens */
    HOST_ALLOWED,
};

struct host_verdict {
    enum host_outcome outcome;
    const struct host_rule *rule; /* the deciding one, for HOST_ALLOWED and HOST_DENIED */
    const char *reserved_as;      /* for HOST_RESERVED: "a loopback address" */
    bool by_address;              /* what decided was `address`, not the requested host */
    struct in6_addr address;
};

/* Parses a pattern and keeps copies of both texts. */
bool host_rules_add(host_rule_list *list, struct arena *arena, const char *text, const char *source,
                    struct error *err);

/* For network.unlisted = "log". Denials hold, and like "*" it opens no reserved address. */
void host_rules_let_through(struct host_rules *rules);

/* Whether only that lets the target be reached. */
bool host_rules_only_let_through(const struct host_rules *rules, const struct host_target *target);

/* The rules for a connection with this approval, or NULL. Like "*", it opens no reserved address.
 */
struct host_rules host_rules_approving(const struct host_rules *rules, const char *approval);

/* The first step, which comes before any lookup: may this host be asked for at all? */
struct host_verdict host_rules_judge(const struct host_rules *rules,
                                     const struct host_target *target);

/* The same for a host whose port is not known yet (0): it is allowed if any port is. */
struct host_verdict host_rules_judge_any_port(const struct host_rules *rules,
                                              const struct host_target *target);

/*
 * The whole decision, for one address of the target: may it be dialled?
 * `own` holds the addresses of this machine's interfaces.
 */
struct host_verdict host_rules_judge_address(const struct host_rules *rules,
                                             const struct host_target *target,
                                             const struct in6_addr *address,
                                             const address_list *own);

/* Writes the reason for a verdict: the rule and its source, or what is missing and the remedy. */
void host_rules_explain(char *text, size_t size, const struct host_rules *rules,
                        const struct host_target *target, const struct host_verdict *verdict);
