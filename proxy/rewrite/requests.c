#include "proxy/rewrite/requests.h"

#include "lib/host/percent.h"
#include "lib/policy/merge/request_entries.h"

#include <string.h>
#include <strings.h>

/* Frameworks take the method or the path from these, in place of the ones that were judged. */
static const char *const overriding_headers[] = {
    "X-HTTP-Method",  "X-HTTP-Method-Override", "X-Method-Override",
    "X-Original-URL", "X-Rewrite-URL",
};

/* And the method from these. PHP reads a dot in a name as "_", and skips leading blanks. */
static const char *const overriding_parameters[] = {"_method", ".method", "$httpMethod",
                                                    "_HttpMethod"};

static bool add_rules(listed_rules *rules, struct arena *arena, const string_list *texts,
                      struct error *err)
{
    VEC_EACH (text, texts) {
        struct listed_rule listed = {.text = arena_strdup(arena, *text)};
        if (!request_rule_parse(&listed.rule, arena, *text, err))
            return false;
        VEC_PUSH(arena, rules, listed);
    }
    return true;
}

static bool add_exceptions(struct request_entry *made, struct arena *arena,
                           const struct policy_requests *entry, struct error *err)
{
    made->body_writes = entry->body_writes;
    VEC_EACH (text, &entry->unless) {
        size_t length = strcspn(*text, " ");
        struct request_rule rule;
        host_rule_list host = {0};
        if (!host_rules_add(&host, arena, arena_strndup(arena, *text, length), "", err) ||
            !request_rule_parse(&rule, arena, *text + length + ((*text)[length] == ' '), err))
            return false;
        VEC_PUSH(arena, &made->unless, (struct request_exception){host.items[0], rule});
    }
    return true;
}

bool requests_add(request_entries *entries, struct arena *arena,
                  const struct policy_requests *entry, struct error *err)
{
    struct request_entry made = {.scope = entry->origin.scope,
                                 .has_allow = entry->has_allow,
                                 .is_presets = request_entry_is_presets_list(entry)};
    host_rule_list host = {0};

    VEC_EACH (earlier, entries)
        if (made.is_presets && earlier->is_presets && !strcmp(earlier->host.text, entry->host))
            return add_rules(&earlier->allow, arena, &entry->allow, err);
    if (!host_rules_add(&host, arena, entry->host, entry->origin.source, err) ||
        !add_exceptions(&made, arena, entry, err) ||
        !add_rules(&made.allow, arena, &entry->allow, err) ||
        !add_rules(&made.deny, arena, &entry->deny, err))
        return error_set(err, "%s: network.requests: %s", entry->origin.source, err->text);
    made.host = host.items[0];
    made.exclusive_to = entry->exclusive_to ? arena_strdup(arena, entry->exclusive_to) : NULL;
    VEC_EACH (header, &entry->key_headers)
        VEC_PUSH(arena, &made.key_headers, arena_strdup(arena, *header));
    VEC_PUSH(arena, entries, made);
    return true;
}

static bool matches(struct host_rule rule, const struct host_target *target, bool any_port)
{
    struct host_rules rules = {.allowed = {.items = &rule, .count = 1}};

    if (any_port)
        rule.pattern.port = 0;
    return host_rules_judge(&rules, target).outcome == HOST_ALLOWED;
}

static const struct request_entry *higher(const struct request_entry *known,
                                          const struct request_entry *other)
{
    return known && known->scope >= other->scope ? known : other;
}

static const struct request_entry *find(const request_entries *entries,
                                        const struct host_rules *rules,
                                        const struct host_target *target, bool exclusive)
{
    const struct request_entry *this_port = NULL;
    const struct request_entry *other_port = NULL;

    VEC_EACH (entry, entries) {
        if (exclusive != (entry->exclusive_to != NULL))
            continue;
        if (matches(entry->host, target, false))
            this_port = higher(this_port, entry);
        else if (entry->host.pattern.kind != PATTERN_ANY && matches(entry->host, target, true))
            other_port = higher(other_port, entry);
    }
    if (!other_port)
        return this_port;
    VEC_EACH (rule, &rules->allowed)
        if (rule->pattern.port && matches(*rule, target, false))
            return this_port;
    return higher(this_port, other_port);
}

const struct request_entry *requests_find(const request_entries *entries,
                                          const struct host_rules *rules,
                                          const struct host_target *target)
{
    return find(entries, rules, target, false);
}

const struct request_entry *requests_find_exclusive(const request_entries *entries,
                                                    const struct host_rules *rules,
                                                    const struct host_target *target)
{
    return find(entries, rules, target, true);
}

string_list requests_key_headers(const request_entries *entries, const struct host_target *target,
                                 struct arena *arena)
{
    string_list headers = {0};

    VEC_EACH (entry, entries)
        if (matches(entry->host, target, true))
            VEC_EACH (header, &entry->key_headers)
                VEC_PUSH(arena, &headers, *header);
    return headers;
}

const struct request_entry *requests_find_evaded(const request_entries *entries,
                                                 const struct host_target *target,
                                                 const struct in6_addr *address)
{
    struct host_target dialled;

    host_target_from_address(&dialled, address, target->port);
    VEC_EACH (entry, entries)
        if (matches(entry->host, &dialled, false) && !matches(entry->host, target, false))
            return entry;
    return NULL;
}

const char *requests_name(const struct request_entry *entry, struct arena *arena)
{
    if (entry->exclusive_to)
        return arena_printf(arena, "the exclusive mask of %s (%s)", entry->exclusive_to,
                            entry->host.source);
    return arena_printf(arena, "network.requests for \"%s\" (%s)", entry->host.text,
                        entry->host.source);
}

static const char *find_overriding_field(const http_fields *fields, struct arena *arena)
{
    VEC_EACH (field, fields) {
        /* CGI reads "_" in a name as "-". */
        char *name = arena_strdup(arena, field->name);
        for (char *at = name; (at = strchr(at, '_'));)
            *at = '-';
        for (size_t i = 0; i < COUNT_OF(overriding_headers); i++)
            if (!strcasecmp(name, overriding_headers[i]))
                return arena_printf(arena, "the header %s", overriding_headers[i]);
    }
    return NULL;
}

static const char *find_override(const struct http_message *request, struct arena *arena)
{
    const char *query = strchr(request->target, '?');
    char *rest = arena_strdup(arena, query ? query + 1 : "");

    for (const char *parameter; (parameter = strtok_r(rest, "&;", &rest));) {
        size_t length = strcspn(parameter, "=");
        const char *name = percent_decode(arena, parameter, &length);
        name += strspn(name, " +");
        for (size_t i = 0; i < COUNT_OF(overriding_parameters); i++)
            if (!strcasecmp(name, overriding_parameters[i]))
                return arena_printf(arena, "the parameter %s", overriding_parameters[i]);
    }
    return find_overriding_field(&request->headers, arena);
}

const char *requests_judge_trailers(const struct request_entry *entry, const http_fields *trailers,
                                    struct arena *arena)
{
    const char *override = find_overriding_field(trailers, arena);

    return override ? arena_printf(arena, "%s can't judge a request with %s among its trailers",
                                   requests_name(entry, arena), override)
                    : NULL;
}

static const struct listed_rule *find_rule(const listed_rules *rules, const char *method,
                                           const struct request_path *path,
                                           enum path_reading reading, bool any_case)
{
    VEC_EACH (listed, rules)
        if (request_rule_matches(&listed->rule, method, path, reading, any_case))
            return listed;
    return NULL;
}

static const char *explain_unlisted(const struct request_entry *entry, struct arena *arena)
{
    const char *text = entry->allow.count ? "only" : "nothing";

    VEC_EACH (listed, &entry->allow)
        text = arena_printf(arena, "%s%s \"%s\"", text, listed == entry->allow.items ? "" : ",",
                            listed->text);
    return arena_printf(
        arena, "%s allows %s%s", requests_name(entry, arena), text,
        entry->is_presets ? "; to open all of the host, add it to network.allowedDomains" : "");
}

static bool is_excepted(const struct request_entry *entry, const struct host_target *target,
                        const char *method, const struct request_path *path,
                        enum path_reading reading)
{
    VEC_EACH (exception, &entry->unless)
        if (matches(exception->host, target, false) &&
            request_rule_matches(&exception->rule, method, path, reading, false))
            return true;
    return false;
}

/* A server may ignore case, so a denial does too. */
static const char *judge_entry(const struct request_entry *entry, const struct host_target *target,
                               const struct http_message *request, const struct request_path *path,
                               struct arena *arena)
{
    bool has_body = request->framing != FRAMING_NO_BODY &&
                    (request->framing != FRAMING_LENGTH || request->length);
    const char *method = entry->body_writes && has_body ? "POST" : request->method;

    for (enum path_reading reading = 0; reading < READING_COUNT; reading++) {
        if (is_excepted(entry, target, method, path, reading))
            continue;
        const struct listed_rule *denial = find_rule(&entry->deny, method, path, reading, true);
        if (denial)
            return arena_printf(arena, "%s denies \"%s\"", requests_name(entry, arena),
                                denial->text);
        if (entry->has_allow && !find_rule(&entry->allow, method, path, reading, false))
            return explain_unlisted(entry, arena);
    }
    return NULL;
}

const char *requests_judge(const request_entries *entries, const struct host_rules *rules,
                           const struct host_target *target, const struct http_message *request,
                           struct arena *arena)
{
    const struct request_entry *first = requests_find(entries, rules, target);
    struct request_path path;

    if (!first)
        return NULL;
    if (!matches(first->host, target, false))
        return arena_printf(arena,
                            "%s covers another port of this host; to open this one, name it "
                            "in network.allowedDomains",
                            requests_name(first, arena));
    const char *ambiguity = request_path_parse(&path, arena, request->target);
    if (ambiguity)
        return arena_printf(arena, "%s can't judge a path with %s", requests_name(first, arena),
                            ambiguity);
    ambiguity = strcasecmp(request->method, "CONNECT") ? find_override(request, arena) : "CONNECT";
    if (ambiguity)
        return arena_printf(arena, "%s can't judge a request with %s", requests_name(first, arena),
                            ambiguity);
    VEC_EACH (entry, entries) {
        const char *refusal = matches(entry->host, target, false)
                                  ? judge_entry(entry, target, request, &path, arena)
                                  : NULL;
        if (refusal)
            return refusal;
    }
    return NULL;
}
