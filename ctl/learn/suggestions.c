#include "ctl/learn/suggestions.h"

#include "ctl/explain/output.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/command/script.h"
#include "lib/host/address_reserved.h"
#include "lib/policy/schema/entry.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define UNLISTED "not in network.allowedDomains"

static bool covers(const struct lesson *wide, const struct lesson *narrow)
{
    size_t length = strlen(wide->value);

    if (wide->kind == LESSON_WRITE || wide->kind == LESSON_READ)
        return (narrow->kind == wide->kind || narrow->kind == LESSON_READ) &&
               path_within(narrow->value, wide->value);
    return narrow->kind == wide->kind && !strncmp(narrow->value, wide->value, length) &&
           (!narrow->value[length] || (wide->kind == LESSON_HOST && narrow->value[length] == ':'));
}

static void drop_covered(struct lessons *lessons, const struct lesson *wide)
{
    size_t kept = 0;

    VEC_EACH (each, &lessons->all)
        if (!covers(wide, each))
            lessons->all.items[kept++] = *each;
    lessons->all.count = kept;
}

/* Copies the texts. */
static void add(struct lessons *lessons, struct lesson lesson)
{
    VEC_EACH (each, &lessons->all)
        if (covers(each, &lesson))
            return;
    drop_covered(lessons, &lesson);
    if (lessons->all.count == LESSON_LIMIT) {
        lessons->overflowed = true;
        return;
    }
    lesson.value = arena_strdup(lessons->arena, lesson.value);
    lesson.rule = lesson.rule ? arena_strdup(lessons->arena, lesson.rule) : NULL;
    VEC_PUSH(lessons->arena, &lessons->all, lesson);
}

static bool is_fit(const struct lessons *lessons, struct arena *arena, const char *grant)
{
    const char *clean = script_path(arena, NULL, grant);
    struct error ignored;

    /* A record spells out the bytes that are not text, and so no longer names the file. */
    return clean && !strcmp(clean, grant) && !strstr(grant, "\\x") &&
           !refusal_is_sensitive(grant) &&
           !path_within(lessons->home ? lessons->home : "/", grant) &&
           entry_check(arena, key_find(FILESYSTEM "allowWrite"), grant, &ignored);
}

void lessons_add_file(struct lessons *lessons, const struct refusal *refusal)
{
    bool reads = refusal->access == ACCESS_READ;
    struct arena scratch = {0};

    /* What is sensitive goes unnamed, so that nobody pastes it into a policy. */
    if (refusal_is_sensitive(refusal->path))
        add(lessons, (struct lesson){LESSON_LEFT_OUT, "credentials and protected paths",
                                     "these are never proposed"});
    else if (is_fit(lessons, &scratch, refusal->grant))
        add(lessons, (struct lesson){reads ? LESSON_READ : LESSON_WRITE, refusal->grant, NULL});
    else
        add(lessons, (struct lesson){LESSON_LEFT_OUT,
                                     arena_printf(&scratch, "%s %s", reads ? "reading" : "writing",
                                                  refusal->path),
                                     refusal->rule});
    arena_free(&scratch);
}

void lessons_add_host(struct lessons *lessons, const struct host_target *target, const char *rule)
{
    char name[HOST_TARGET_TEXT_SIZE];
    bool unlisted = !strncmp(rule, UNLISTED, strlen(UNLISTED));
    const char *reserved = target->is_address && !host_target_is_localhost(target)
                               ? address_reserved_as(&target->address, &(address_list){0})
                               : NULL;

    if (unlisted && reserved) {
        unlisted = false;
        rule = reserved;
    }
    add(lessons, (struct lesson){unlisted ? LESSON_HOST : LESSON_LEFT_OUT,
                                 host_target_format(name, target, 0), rule});
}

void lessons_drop_host(struct lessons *lessons, const struct host_target *target)
{
    char name[HOST_TARGET_TEXT_SIZE];
    size_t kept = 0;

    host_target_format(name, target, 0);
    VEC_EACH (each, &lessons->all)
        if (each->kind != LESSON_HOST ||
            (strcmp(each->value, name) != 0 && strcmp(each->value, target->name) != 0))
            lessons->all.items[kept++] = *each;
    lessons->all.count = kept;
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

static size_t count_of(const struct lessons *lessons, enum lesson_kind kind)
{
    size_t count = 0;

    VEC_EACH (each, &lessons->all)
        count += each->kind == kind;
    return count;
}

static void print_list(const struct lessons *lessons, const char *indent, const char *key,
                       enum lesson_kind kind)
{
    struct arena *arena = lessons->arena;
    size_t left = count_of(lessons, kind);
    struct stat info;

    if (!left)
        return;
    output_line("%s    %s = [", indent, key);
    VEC_EACH (each, &lessons->all) {
        const char *value = each->value;
        if (each->kind != kind)
            continue;
        bool absent = kind == LESSON_WRITE && lstat(value, &info) < 0 && errno == ENOENT;
        if (kind != LESSON_HOST && lessons->home && path_within(value, lessons->home))
            value = arena_printf(arena, "~/%s", path_below(value, lessons->home));
        output_line("%s      %s%s%s", indent,
                    quoted(arena, kind == LESSON_HOST ? value : entry_literal(arena, value)),
                    --left ? "," : "", absent ? "  # make this first: a grant must exist" : "");
    }
    output_line("%s    ];", indent);
}

static bool proposes(const struct lessons *lessons)
{
    return lessons->all.count > count_of(lessons, LESSON_LEFT_OUT);
}

static void print_sandbox(const struct lessons *lessons, const char *indent)
{
    output_line("%ssandbox = {", indent);
    if (count_of(lessons, LESSON_WRITE) || count_of(lessons, LESSON_READ)) {
        output_line("%s  filesystem = {", indent);
        print_list(lessons, indent, "allowWrite", LESSON_WRITE);
        print_list(lessons, indent, "allowRead", LESSON_READ);
        output_line("%s  };", indent);
    }
    if (count_of(lessons, LESSON_HOST)) {
        output_line("%s  network = {", indent);
        print_list(lessons, indent, "allowedDomains", LESSON_HOST);
        output_line("%s  };", indent);
    }
    output_line("%s};", indent);
}

static void report_left_out(const struct lessons *lessons)
{
    VEC_EACH (each, &lessons->all)
        if (each->kind == LESSON_LEFT_OUT)
            log_line("left out%s%s: %s: %s", lessons->account ? " for " : "",
                     lessons->account ? lessons->account : "", each->value, each->rule);
    if (lessons->overflowed)
        log_line("left out: all past %d different refusals", LESSON_LIMIT);
}

void lessons_print(const struct lessons *each, size_t count)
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
