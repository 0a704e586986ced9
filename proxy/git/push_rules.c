#include "proxy/git/push_rules.h"

#include "lib/host/host_rules.h"
#include "lib/host/percent.h"
#include "lib/host/push_rule.h"

#include <string.h>
#include <strings.h>

#define SERVICE "git-receive-pack"

enum {
    DECODING_LIMIT = 4, /* rounds: one for each server that a request may pass through */
    QUOTED_LIMIT = 8,   /* patterns in a refusal */
};

/* `path` is NULL to ask about the host alone. */
static bool lists(const struct policy_git_push *entry, const struct host_target *target,
                  const struct request_path *path)
{
    struct repository_pattern pattern;
    struct arena arena = {0};
    struct error err; /* the policy's reader has checked each pattern */
    bool found = false;

    VEC_EACH (text, &entry->repositories) {
        struct host_rules host = {0};
        found = found || (repository_pattern_parse(&pattern, &arena, *text, &err) &&
                          host_rules_add(&host.denied, &arena, pattern.host, "", &err) &&
                          host_rules_judge(&host, target).outcome == HOST_DENIED &&
                          (!path || repository_pattern_matches(&pattern, &arena, path)));
    }
    arena_free(&arena);
    return found;
}

bool push_rules_name_host(const policy_git_pushes *entries, const struct host_target *target)
{
    VEC_EACH (entry, entries)
        if (lists(entry, target, NULL))
            return true;
    return false;
}

const char *push_rules_name(const policy_git_pushes *entries, struct arena *arena)
{
    return arena_printf(arena, "git.push (%s)", entries->items[0].origin.source);
}

/* Whether `text` holds `word`, in any case of letters and under any escapes. */
static bool mentions(const char *text, const char *word, struct arena *arena)
{
    size_t length = strlen(text);

    for (int round = 0; round < DECODING_LIMIT && memchr(text, '%', length); round++)
        text = percent_decode(arena, text, &length);
    for (const char *part = text; part <= text + length; part += strlen(part) + 1)
        if (strcasestr(part, word))
            return true;
    return false;
}

/* Frameworks route by more than the path. CGI reads "_" in a header's name as "-". */
static bool mentions_service(const struct http_message *request, struct arena *arena)
{
    VEC_EACH (field, &request->headers)
        if ((strcasestr(field->name, "type") || strcasestr(field->name, "url")) &&
            mentions(field->value, SERVICE, arena))
            return true;
    return mentions(request->target, SERVICE, arena);
}

/* git's older protocol writes a repository's files by WebDAV. */
static bool writes_ref_file(const struct http_message *request, const char *path,
                            struct arena *arena)
{
    const char *destination = "";

    http_message_find(request, "Destination", &destination);
    const char *paths = arena_printf(arena, "%s %s", path, destination);
    return mentions(paths, ".git/refs", arena) || mentions(paths, ".git/packed-refs", arena) ||
           (http_message_has_method(request, "LOCK") && mentions(path, "/refs", arena));
}

/* What is left of `text` without `end`, or NULL if it ends in something else. */
static const char *before(const char *text, const char *end, struct arena *arena)
{
    size_t length = strlen(text) - strlen(end);

    return strlen(text) >= strlen(end) && !strcmp(text + length, end)
               ? arena_strndup(arena, text, length)
               : NULL;
}

static enum push_request classify_coding(const struct http_message *request, const char **detail)
{
    const char *coding = "";
    size_t count = http_message_find(request, "Content-Encoding", &coding);

    if (!count)
        return PUSH_REQUEST_PLAIN;
    if (count == 1 && (!strcmp(coding, "gzip") || !strcmp(coding, "x-gzip")))
        return PUSH_REQUEST_GZIP;
    *detail = "its Content-Encoding is not gzip";
    return PUSH_REQUEST_ODD;
}

enum push_request push_request_classify(const struct http_message *request, struct arena *arena,
                                        const char **detail)
{
    const char *target = request->target;
    bool has_body = request->framing != FRAMING_NO_BODY;

    if (!has_body &&
        (http_message_has_method(request, "GET") || http_message_has_method(request, "HEAD"))) {
        *detail = before(target, "/info/refs?service=" SERVICE, arena);
        return *detail ? PUSH_REQUEST_DISCOVERY : PUSH_REQUEST_NONE;
    }
    if (writes_ref_file(request, arena_strndup(arena, target, strcspn(target, "?")), arena)) {
        *detail = "it goes by WebDAV";
        return PUSH_REQUEST_ODD;
    }
    if (!mentions_service(request, arena))
        return PUSH_REQUEST_NONE;
    *detail = before(target, "/" SERVICE, arena);
    if (*detail && has_body && !strchr(target, '?') && http_message_has_method(request, "POST"))
        return classify_coding(request, detail);
    *detail = "it is not a POST to REPOSITORY/" SERVICE;
    return PUSH_REQUEST_ODD;
}

static const char *explain(const policy_git_pushes *entries, bool of_refs, struct arena *arena)
{
    const char *text = "";
    size_t count = 0;

    VEC_EACH (entry, entries)
        VEC_EACH (pattern, of_refs ? &entry->refs : &entry->repositories)
            if (count++ < QUOTED_LIMIT)
                text = arena_printf(arena, "%s%s %s", text, *text ? "," : "only", *pattern);
    return arena_printf(arena, "%s allows %s%s", push_rules_name(entries, arena),
                        count ? text : "no push", count > QUOTED_LIMIT ? ", ..." : "");
}

const char *push_rights_find(struct push_rights *rights, const policy_git_pushes *entries,
                             const struct push_site *site, struct arena *arena)
{
    struct request_path path;
    const char *ambiguity = request_path_parse(&path, arena, site->path);

    *rights = (struct push_rights){0};
    if (ambiguity)
        return arena_printf(arena, "%s can't judge a path with %s", push_rules_name(entries, arena),
                            ambiguity);
    for (size_t scope = COUNT_OF(rights->entries); scope-- > 0;) {
        policy_git_pushes of_scope = {0};
        VEC_EACH (entry, entries) {
            if (entry->origin.scope != scope)
                continue;
            VEC_PUSH(arena, &of_scope, *entry);
            if (lists(entry, &site->target, &path))
                VEC_PUSH(arena, &rights->entries[scope], *entry);
        }
        if (of_scope.count && !rights->entries[scope].count)
            return explain(&of_scope, false, arena);
    }
    return NULL;
}

static const char *judge_in_scope(const policy_git_pushes *entries, const struct ref_update *update,
                                  struct arena *arena)
{
    bool is_listed = false;

    VEC_EACH (entry, entries)
        VEC_EACH (pattern, &entry->refs) {
            if (!ref_pattern_matches(*pattern, update->name))
                continue;
            if (entry->deletes || !update->deletes)
                return NULL;
            is_listed = true;
        }
    return is_listed ? arena_printf(arena, "%s allows no deletion without delete = true",
                                    push_rules_name(entries, arena))
                     : explain(entries, true, arena);
}

const char *push_rights_judge(const struct push_rights *rights, const struct ref_update *update,
                              struct arena *arena)
{
    const char *refusal = NULL;

    for (size_t scope = COUNT_OF(rights->entries); !refusal && scope-- > 0;)
        if (rights->entries[scope].count)
            refusal = judge_in_scope(&rights->entries[scope], update, arena);
    return refusal;
}
