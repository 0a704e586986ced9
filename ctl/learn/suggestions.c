#include "ctl/learn/suggestions.h"

#include "ctl/explain/output.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/command/script.h"
#include "lib/host/address_reserved.h"
#include "lib/host/host_rules.h"
#include "lib/policy/schema/entry.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static bool covers(const struct suggestion *wide, const struct suggestion *narrow)
{
    size_t length = strlen(wide->value);

    if (wide->kind == SUGGESTION_WRITE || wide->kind == SUGGESTION_READ)
        return (narrow->kind == wide->kind || narrow->kind == SUGGESTION_READ) &&
               path_within(narrow->value, wide->value);
    return narrow->kind == wide->kind && !strncmp(narrow->value, wide->value, length) &&
           (!narrow->value[length] ||
            (wide->kind == SUGGESTION_HOST && narrow->value[length] == ':'));
}

static void drop_covered(struct suggestions *suggestions, const struct suggestion *wide)
{
    size_t kept = 0;

    VEC_EACH (each, &suggestions->all)
        if (!covers(wide, each))
            suggestions->all.items[kept++] = *each;
    suggestions->all.count = kept;
}

/* Copies the texts. */
static void add(struct suggestions *suggestions, struct suggestion suggestion)
{
    VEC_EACH (each, &suggestions->all)
        if (covers(each, &suggestion))
            return;
    drop_covered(suggestions, &suggestion);
    if (suggestions->all.count == SUGGESTION_LIMIT) {
        suggestions->overflowed = true;
        return;
    }
    suggestion.value = arena_strdup(suggestions->arena, suggestion.value);
    suggestion.rule = suggestion.rule ? arena_strdup(suggestions->arena, suggestion.rule) : NULL;
    VEC_PUSH(suggestions->arena, &suggestions->all, suggestion);
}

static bool is_fit(const struct suggestions *suggestions, struct arena *arena, const char *grant)
{
    const char *clean = script_path(arena, NULL, grant);
    struct error ignored;

    /* A record spells out the bytes that are not text, and so no longer names the file. */
    return clean && !strcmp(clean, grant) && !strstr(grant, "\\x") &&
           !refusal_is_sensitive(grant) &&
           !path_within(suggestions->home ? suggestions->home : "/", grant) &&
           entry_check(arena, key_find(FILESYSTEM "allowWrite"), grant, &ignored);
}

void suggestions_add_file(struct suggestions *suggestions, const struct refusal *refusal)
{
    bool reads = refusal->access == ACCESS_READ;
    struct arena scratch = {0};

    /* What is sensitive goes unnamed, so that nobody pastes it into a policy. */
    if (refusal_is_sensitive(refusal->path))
        add(suggestions, (struct suggestion){SUGGESTION_LEFT_OUT, "credentials and protected paths",
                                             "these are never proposed"});
    else if (is_fit(suggestions, &scratch, refusal->grant))
        add(suggestions,
            (struct suggestion){reads ? SUGGESTION_READ : SUGGESTION_WRITE, refusal->grant, NULL});
    else
        add(suggestions,
            (struct suggestion){
                SUGGESTION_LEFT_OUT,
                arena_printf(&scratch, "%s %s", reads ? "reading" : "writing", refusal->path),
                refusal->rule});
    arena_free(&scratch);
}

void suggestions_add_host(struct suggestions *suggestions, const struct host_target *target,
                          const char *rule)
{
    char name[HOST_TARGET_TEXT_SIZE];
    bool unlisted = !strncmp(rule, HOST_UNLISTED_REASON, strlen(HOST_UNLISTED_REASON));
    const char *reserved = target->is_address && !host_target_is_localhost(target)
                               ? address_reserved_as(&target->address, &(address_list){0})
                               : NULL;

    if (unlisted && reserved) {
        unlisted = false;
        rule = reserved;
    }
    add(suggestions, (struct suggestion){unlisted ? SUGGESTION_HOST : SUGGESTION_LEFT_OUT,
                                         host_target_format(name, target, 0), rule});
}

void suggestions_drop_host(struct suggestions *suggestions, const struct host_target *target)
{
    char name[HOST_TARGET_TEXT_SIZE];
    size_t kept = 0;

    host_target_format(name, target, 0);
    VEC_EACH (each, &suggestions->all)
        if (each->kind != SUGGESTION_HOST ||
            (strcmp(each->value, name) != 0 && strcmp(each->value, target->name) != 0))
            suggestions->all.items[kept++] = *each;
    suggestions->all.count = kept;
}

static const char *quoted(struct arena *arena, const char *text)
{
    char *all = arena_alloc(arena, 2 * strlen(text) + sizeof("\"\""));
    char *end = stpcpy(all, "\"");

    for (; *text; text++)
        end = mempcpy(stpcpy(end, strchr("\"\\", *text) ? "\\" : ""), text, 1);
    *end = '"';
    return all;
}

static size_t count_of(const struct suggestions *suggestions, enum suggestion_kind kind)
{
    size_t count = 0;

    VEC_EACH (each, &suggestions->all)
        count += each->kind == kind;
    return count;
}

static void print_list(const struct suggestions *suggestions, const char *indent, const char *key,
                       enum suggestion_kind kind)
{
    struct arena *arena = suggestions->arena;
    size_t left = count_of(suggestions, kind);
    struct stat info;

    if (!left)
        return;
    output_line("%s    %s = [", indent, key);
    VEC_EACH (each, &suggestions->all) {
        const char *value = each->value;
        if (each->kind != kind)
            continue;
        bool absent = kind == SUGGESTION_WRITE && lstat(value, &info) < 0 && errno == ENOENT;
        if (kind != SUGGESTION_HOST && suggestions->home && path_within(value, suggestions->home))
            value = arena_printf(arena, "~/%s", path_below(value, suggestions->home));
        output_line("%s      %s%s%s", indent,
                    quoted(arena, kind == SUGGESTION_HOST ? value : entry_literal(arena, value)),
                    --left ? "," : "", absent ? "  # make this first: a grant must exist" : "");
    }
    output_line("%s    ];", indent);
}

static bool proposes(const struct suggestions *suggestions)
{
    return suggestions->all.count > count_of(suggestions, SUGGESTION_LEFT_OUT);
}

static void print_sandbox(const struct suggestions *suggestions, const char *indent)
{
    output_line("%ssandbox = {", indent);
    if (count_of(suggestions, SUGGESTION_WRITE) || count_of(suggestions, SUGGESTION_READ)) {
        output_line("%s  filesystem = {", indent);
        print_list(suggestions, indent, "allowWrite", SUGGESTION_WRITE);
        print_list(suggestions, indent, "allowRead", SUGGESTION_READ);
        output_line("%s  };", indent);
    }
    if (count_of(suggestions, SUGGESTION_HOST)) {
        output_line("%s  network = {", indent);
        print_list(suggestions, indent, "allowedDomains", SUGGESTION_HOST);
        output_line("%s  };", indent);
    }
    output_line("%s};", indent);
}

static void report_left_out(const struct suggestions *suggestions)
{
    VEC_EACH (each, &suggestions->all)
        if (each->kind == SUGGESTION_LEFT_OUT)
            log_line("left out%s%s: %s: %s", suggestions->account ? " for " : "",
                     suggestions->account ? suggestions->account : "", each->value, each->rule);
    if (suggestions->overflowed)
        log_line("left out: all past %d different refusals", SUGGESTION_LIMIT);
}

void suggestions_print(const struct suggestions *each, size_t count)
{
    bool any = false;
    bool opened = false;

    for (size_t i = 0; i < count; i++) {
        report_left_out(&each[i]);
        if (!proposes(&each[i]))
            continue;
        any = true;
        if (each[i].account) {
            output_line(opened ? "}, {" : "accounts = ( {");
            output_line("  users = [ %s ];", quoted(each[i].arena, each[i].account));
            opened = true;
        }
        print_sandbox(&each[i], each[i].account ? "  " : "");
    }
    if (opened)
        output_line("} );");
    if (!any)
        output_line("# There is nothing to propose.");
}
