/*
 * srt writes a rule on requests as "HOST/PATH", in a list that says whether it is about reads (GET
 * and HEAD with no body) or about writes too. Each becomes an entry of network.requests. A rule
 * that cannot be put that way is an error, since the file would hold less than it says.
 */
#include "lib/policy/import/srt.h"

#include "lib/host/host_pattern.h"
#include "lib/host/request_rule.h"
#include "lib/policy/schema/entry.h"

#include <string.h>

enum {
    STAR_LIMIT = 4,  /* in one denied path, as each doubles its rules */
    RULE_LIMIT = 200 /* in one list, as each grant is compared with all the others */
};

struct address {
    const char *host;
    const char *path; /* with no final "/" or "**"; "" for the whole host */
    bool whole_tree;  /* as a grant, it covers what lies below the path too */
};

bool srt_wrote(const struct node *root)
{
    static const char *const groups[] = {"network", "filesystem", "credentials"};

    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        const struct node *group = node_member(root, groups[i]);
        if (group && group->kind == NODE_GROUP)
            return true;
    }
    return false;
}

static bool is_for_reads(const struct key *key)
{
    return strstr(key->name, "Read") != NULL;
}

static bool cut_ending(char *text, const char *ending)
{
    char *last = strrchr(text, '/');
    bool found = last && !strcmp(last, ending);

    if (found)
        *last = '\0';
    return found;
}

static bool read_address(struct reader *reader, const struct node *node, const struct key *key,
                         struct address *address)
{
    struct key host_key = {.name = key->name, .form = FORM_HOST};
    struct request_rule rule;

    if (!reader_expect(reader, node, key, NODE_STRING))
        return false;
    struct node host = *node;
    host.text = arena_strndup(reader->arena, node->text, strcspn(node->text, "/"));
    char *path = arena_strdup(reader->arena, node->text + strlen(host.text));
    address->whole_tree = cut_ending(path, "/**") || !strchr(path, '*');
    cut_ending(path, "/");
    address->path = path;
    if (!reader_text(reader, &host, &host_key, &address->host))
        return false;
    return request_rule_parse(&rule, reader->arena, arena_printf(reader->arena, "* %s/", path),
                              reader->err) ||
           reader_fail(reader, node, key, reader->err->text);
}

static const char *granting_rule(struct arena *arena, const struct address *address, bool reads)
{
    return arena_printf(arena, "%s %s%s", reads ? "GET" : "*", address->path,
                        address->whole_tree ? "/**" : "");
}

static void add_exception(struct arena *arena, struct policy_requests *entry, const char *host,
                          const char *rule)
{
    VEC_PUSH(arena, &entry->unless, arena_printf(arena, "%s %s", host, rule));
}

static struct policy_requests *add_entry(struct reader *reader, struct origin origin,
                                         const char *host)
{
    struct policy_requests *entry = arena_alloc(reader->arena, sizeof(*entry));

    *entry = (struct policy_requests){.origin = origin, .host = host, .body_writes = true};
    reader_add(reader, NETWORK "requests", (struct setting){.origin = origin, .record = entry});
    return entry;
}

/*
 * In a denial, "*" also matches "/", and a path also matches with an extension: "/a.json" for "/a".
 * Adds a rule for each reading of `rest`, which follows `done`.
 */
static void deny_path(struct arena *arena, string_list *rules, const char *done, const char *rest)
{
    size_t plain = strcspn(rest, "*");
    size_t stars = strspn(rest + plain, "*");

    done = arena_printf(arena, "%s%.*s", done, (int)plain, rest);
    rest += plain + stars;
    if (stars > 1) {
        deny_path(arena, rules, arena_printf(arena, "%s**", done), rest);
    } else if (stars) {
        deny_path(arena, rules, arena_printf(arena, "%s*", done), rest);
        deny_path(arena, rules, arena_printf(arena, "%s*/**/*", done), rest);
        /* It may match nothing, and our rules do not tell "/a/" from "/a". */
        if (!*rest && done[strlen(done) - 1] == '/')
            VEC_PUSH(arena, rules, arena_printf(arena, "* %s**", done));
    } else {
        VEC_PUSH(arena, rules, arena_printf(arena, "* %s/**", done));
        if (*done && done[strlen(done) - 1] != '*')
            VEC_PUSH(arena, rules, arena_printf(arena, "* %s.*/**", done));
    }
}

/* One path of an entry, which is a path or a group with one or a list of them. */
struct rule {
    const struct node *path;
    const struct node *unless;
};

typedef VEC(struct rule) rule_list;

/* srt's library can test an entry's "when". Its command line cannot, and grants nothing by one. */
static bool read_rules(rule_list *rules, struct reader *reader, const struct node *list,
                       const struct key *key, bool grants)
{
    *rules = (rule_list){0};
    if (!reader_expect(reader, list, key, NODE_LIST))
        return false;
    VEC_EACH (entry, &list->children) {
        struct rule rule = {node_member(entry, "path") ?: entry, node_member(entry, "unless")};
        if (entry->kind == NODE_NULL || (grants && node_member(entry, "when")))
            continue;
        if (grants && rule.unless)
            return reader_fail(reader, entry, key, "only a denial takes \"unless\"");
        if (rule.path->kind != NODE_LIST)
            VEC_PUSH(reader->arena, rules, rule);
        else
            VEC_EACH (path, &rule.path->children)
                VEC_PUSH(reader->arena, rules, (struct rule){path, rule.unless});
    }
    return rules->count <= RULE_LIMIT ||
           reader_fail(reader, list, key,
                       arena_printf(reader->arena, "more than %d paths", RULE_LIMIT));
}

static bool read_exceptions(struct reader *reader, const struct node *list, const struct key *key,
                            struct policy_requests *entry)
{
    struct address address;
    rule_list rules;

    if (!read_rules(&rules, reader, list, key, true))
        return false;
    VEC_EACH (rule, &rules) {
        if (!read_address(reader, rule->path, key, &address))
            return false;
        add_exception(reader->arena, entry, address.host,
                      granting_rule(reader->arena, &address, false));
    }
    return true;
}

static bool read_denial(struct reader *reader, const struct rule *rule, const struct key *key)
{
    struct origin origin = reader_origin(reader, rule->path);
    struct address address;
    size_t stars = 0;

    if (!read_address(reader, rule->path, key, &address))
        return false;
    if (is_for_reads(key) && !*address.path && !rule->unless) {
        reader_add_text(reader, NETWORK "deniedDomains", origin, address.host);
        return true;
    }
    for (const char *at = address.path; (at = strchr(at, '*')); at += strspn(at, "*"))
        stars++;
    if (stars > STAR_LIMIT)
        return reader_fail(
            reader, rule->path, key,
            arena_printf(reader->arena, "a path takes at most %d wildcards", STAR_LIMIT));
    struct policy_requests *entry = add_entry(reader, origin, address.host);
    deny_path(reader->arena, &entry->deny, "", address.path);
    if (!is_for_reads(key))
        add_exception(reader->arena, entry, address.host, "GET /**");
    return !rule->unless || read_exceptions(reader, rule->unless, key, entry);
}

/* srt's own command line has nobody to ask either, and refuses. */
bool srt_read_denials(struct reader *reader, const struct node *node, const struct key *key)
{
    rule_list rules;

    if (!read_rules(&rules, reader, node, key, false))
        return false;
    VEC_EACH (rule, &rules)
        if (!read_denial(reader, rule, key))
            return false;
    return true;
}

bool srt_read_grants(struct reader *reader, const struct node *node, const struct key *key)
{
    struct address address;
    rule_list rules;

    if (!read_rules(&rules, reader, node, key, true))
        return false;
    VEC_EACH (rule, &rules) {
        if (!read_address(reader, rule->path, key, &address))
            return false;
        VEC_PUSH(reader->arena, &reader->grants,
                 (struct request_grant){reader_origin(reader, rule->path), address.host,
                                        granting_rule(reader->arena, &address, is_for_reads(key))});
    }
    return true;
}

/* In srt such a secret goes to allowedDomains alone, and here it would go to these hosts too. */
static bool check_masks(struct reader *reader)
{
    VEC_EACH (setting, &reader->layer->settings) {
        const struct policy_mask *mask =
            setting->key->merge == MERGE_BY_TARGET ? setting->record : NULL;
        if (mask && !mask->inject_hosts.count)
            return error_set(reader->err,
                             "%s: beside network.allowRead or allowWrite, the mask of %s needs "
                             "injectHosts",
                             setting->origin.source, mask->target);
    }
    return true;
}

/* One of srt's grants is enough for a request, but it must pass every entry of ours. */
static void add_grant(struct reader *reader, const struct request_grant *grant)
{
    struct arena *arena = reader->arena;

    reader_add_text(reader, NETWORK "allowedDomains", grant->origin, grant->host);
    if (!strcmp(grant->rule, "* /**"))
        return;
    struct policy_requests *entry = add_entry(reader, grant->origin, grant->host);
    entry->has_allow = true;
    VEC_EACH (other, &reader->grants)
        if (!strcmp(other->host, grant->host))
            VEC_PUSH(arena, &entry->allow, other->rule);
        else if (host_text_overlaps(arena, other->host, grant->host))
            add_exception(arena, entry, other->host, other->rule);
}

bool srt_finish_requests(struct reader *reader)
{
    string_list hosts = {0};

    VEC_EACH (grant, &reader->grants) {
        if (!string_list_has(&hosts, grant->host))
            add_grant(reader, grant);
        VEC_PUSH(reader->arena, &hosts, grant->host);
    }
    return !hosts.count || check_masks(reader);
}

void srt_finish_files(struct reader *reader)
{
    const struct setting *list = layer_find(reader->layer, FILESYSTEM "allowWrite");

    if (!list || layer_find(reader->layer, SANDBOX "addCurrentWorkingDirectory"))
        return;
    VEC_EACH (entry, &reader->layer->settings)
        if (entry->key == list->key && entry->text &&
            (!strcmp(entry->text, ".") || !strcmp(entry->text, "./")))
            return;
    struct origin origin = list->origin;
    origin.source =
        arena_printf(reader->arena, "%s, as its allowWrite leaves out \".\"", origin.source);
    reader_add(reader, SANDBOX "addCurrentWorkingDirectory", (struct setting){.origin = origin});
}
