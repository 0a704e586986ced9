#include "proxy/rewrite/push.h"

#include "lib/base/text.h"
#include "lib/policy/schema/git_records.h"
#include "proxy/git/push_rules.h"
#include "proxy/tunnel/obstacle.h"

#include <string.h>

enum {
    /* The last piece may bring objects along with the end of the list. */
    HELD_LIMIT = 2 * PUSH_LIST_LIMIT,
    SSH_PORT = 22,
    REASON_SIZE = 512,
    EXPLAINED_LIMIT = 100, /* refs of one push that are told their own reason */
};

struct push {
    enum {
        READING,
        ALLOWED,
        REFUSED
    } state;
    struct push_site site;
    struct push_reader reader;
    struct buffer held;
    struct failure refusal;
    struct buffer report;
};

static bool is_web(const struct host_target *target)
{
    return target->port == HTTP_PORT || target->port == HTTPS_PORT;
}

/* By allowedDomains, which `sbxctl check` then warns of, or by a person who approves just that. */
static bool is_port_named(const struct proxy *proxy, const struct host_target *target)
{
    if (is_web(target))
        return false;
    VEC_EACH (rule, &proxy->rules.allowed)
        if (rule->pattern.port &&
            host_rules_judge(&(struct host_rules){.allowed = {rule, 1, 1}}, target).outcome ==
                HOST_ALLOWED)
            return true;
    return host_rules_judge(&proxy->rules, target).outcome == HOST_UNLISTED;
}

bool push_guards(const struct proxy *proxy, const struct host_target *target)
{
    const policy_git_pushes *entries = &proxy->policy.git_pushes;

    return entries->count &&
           (push_rules_name_host(entries, target) ||
            !(is_port_named(proxy, target) || (proxy->tls && intercept_obstacle(proxy, target))));
}

static bool has_ssh_key(const struct proxy *proxy, const struct host_target *target)
{
    struct host_target destination;

    VEC_EACH (key, &proxy->policy.ssh_keys)
        VEC_EACH (host, &key->hosts)
            if (ssh_destination_parse(&destination, *host) &&
                host_target_equal(&destination, target))
                return true;
    return false;
}

/* A server that speaks first is no web server, and of the others only sshd takes a push. */
bool push_permits_greeting(const struct proxy *proxy, const struct host_target *target, bool is_ssh)
{
    const policy_git_pushes *entries = &proxy->policy.git_pushes;
    struct host_target web = *target;

    if (!is_ssh)
        return !is_web(target) && !push_rules_name_host(entries, target);
    web.port = HTTPS_PORT;
    return is_port_named(proxy, target) || has_ssh_key(proxy, target) ||
           (target->port == SSH_PORT &&
            (push_rules_name_host(entries, target) || push_rules_name_host(entries, &web)));
}

const char *push_remedy(const struct proxy *proxy, const struct host_target *target, bool is_ssh,
                        struct arena *arena)
{
    char host[HOST_TARGET_TEXT_SIZE];

    if (is_web(target) || (!is_ssh && push_rules_name_host(&proxy->policy.git_pushes, target)))
        return "";
    return arena_printf(arena, "; to let it through unread, add \"%s\" to network.allowedDomains",
                        host_target_format(host, target, 0));
}

static bool refuse_unreadable(struct rewrite *rewrite, const char *problem, struct failure *failure)
{
    return exchange_refuse(rewrite, failure, "git.push can't judge this push: %s", problem);
}

bool push_begin(struct rewrite *rewrite, struct failure *failure)
{
    const policy_git_pushes *entries = &rewrite->proxy->policy.git_pushes;
    struct push_site site = {.target = rewrite->target};
    struct push_rights rights;
    enum push_request kind =
        entries->count ? push_request_classify(&rewrite->request, &rewrite->arena, &site.path)
                       : PUSH_REQUEST_NONE;

    if (kind == PUSH_REQUEST_NONE)
        return true;
    if (kind == PUSH_REQUEST_ODD)
        return refuse_unreadable(rewrite, site.path, failure);
    const char *refusal = push_rights_find(&rights, entries, &site, &rewrite->arena);
    if (refusal)
        return exchange_refuse(rewrite, failure, "%s", refusal);
    if (kind == PUSH_REQUEST_DISCOVERY)
        return true;
    rewrite->push = arena_alloc(&rewrite->arena, sizeof(*rewrite->push));
    rewrite->push->site = site;
    if (kind == PUSH_REQUEST_GZIP)
        push_reader_expect_gzip(&rewrite->push->reader);
    return true;
}

bool push_withholds_head(const struct rewrite *rewrite)
{
    return rewrite->push && rewrite->push->state != ALLOWED;
}

/* Adds a packet to the report, or for "" the one that ends it. */
static void report(struct push *push, const char *line)
{
    size_t length = *line ? strlen("0000") + strlen(line) : 0;

    if (push->reader.wants_sideband)
        buffer_printf(&push->report, "%04zx\1", strlen("0000\0010000") + strlen(line));
    buffer_printf(&push->report, "%04zx%s", length, line);
    if (push->reader.wants_sideband && !*line)
        buffer_printf(&push->report, "0000");
}

/* The objects are for all refs together, so one that is refused stops the others. */
static void write_report(struct push *push, const struct push_rights *rights)
{
    size_t explained = 0;
    char reason[REASON_SIZE];

    report(push, "unpack ok\n");
    VEC_EACH (update, &push->reader.updates) {
        struct arena arena = {0};
        const char *refusal =
            explained < EXPLAINED_LIMIT ? push_rights_judge(rights, update, &arena) : NULL;
        explained += refusal != NULL;
        text_escape_into(reason, sizeof(reason), refusal ?: "another ref is refused");
        report(push, arena_printf(&arena, "ng %s sbxsh: %s\n", update->name, reason));
        arena_free(&arena);
    }
    report(push, "");
}

/* By the policy of now, which may be narrower than when the request began. */
static bool judge_updates(struct rewrite *rewrite, struct push *push)
{
    struct push_rights rights;
    const char *refusal =
        push_rights_find(&rights, &rewrite->proxy->policy.git_pushes, &push->site, &rewrite->arena);

    if (refusal)
        return exchange_refuse(rewrite, &push->refusal, "%s", refusal);
    VEC_EACH (update, &push->reader.updates) {
        refusal = push_rights_judge(&rights, update, &rewrite->arena);
        if (!refusal)
            continue;
        exchange_refuse(rewrite, &push->refusal, "it %s %.300s, and %s",
                        update->deletes ? "deletes" : "updates", update->name, refusal);
        if (push->reader.wants_report)
            write_report(push, &rights);
        push->refusal.git_report = push->reader.wants_report ? &push->report : NULL;
        return false;
    }
    return true;
}

static bool read_list(struct rewrite *rewrite, struct buffer *piece, bool last,
                      struct failure *failure)
{
    struct push *push = rewrite->push;
    size_t known = push->reader.size;
    enum push_progress progress =
        push_reader_feed(&push->reader, piece->bytes, piece->length, last);

    if (progress == PUSH_UNREADABLE)
        return refuse_unreadable(rewrite, push->reader.problem, failure);
    if (push->held.length + piece->length > HELD_LIMIT)
        return refuse_unreadable(rewrite, "its list of refs does not end", failure);
    if (!exchange_charge(rewrite, piece->length + push->reader.size - known, failure))
        return false;
    buffer_move(&push->held, piece);
    if (progress == PUSH_NEEDS_MORE)
        return true;
    push->state = judge_updates(rewrite, push) ? ALLOWED : REFUSED;
    push_reader_clear(&push->reader);
    buffer_move(piece, &push->held);
    return true;
}

bool push_take_body(struct rewrite *rewrite, struct buffer *piece, bool last,
                    struct failure *failure)
{
    struct push *push = rewrite->push;

    if (!push)
        return true;
    if (push->state == READING && !read_list(rewrite, piece, last, failure))
        return false;
    if (push->state != REFUSED)
        return true;
    buffer_clear(piece);
    if (last)
        *failure = push->refusal;
    return !last;
}

void push_end(struct rewrite *rewrite)
{
    if (!rewrite->push)
        return;
    push_reader_clear(&rewrite->push->reader);
    buffer_clear(&rewrite->push->held);
    buffer_clear(&rewrite->push->report);
}
