#include "lib/base/io.h"
#include "lib/policy/load.h"
#include "lib/policy/parse/tree.h"
#include "lib/policy/presets.h"
#include "lib/policy/schema/amount.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <string.h>

/* The part of the manual between two marks. */
static const char *manual(const char *from, const char *to)
{
    const char *text =
        io_read_file(unit_arena(), AT_FDCWD, "docs/reference/policy.md", 1 << 20, NULL);
    const char *start = text ? strstr(text, from) : NULL;

    if (!start)
        return "(no such part of docs/reference/policy.md; run from the top of the repository)";
    start += strlen(from);
    const char *end = strstr(start, to);
    return end ? arena_strndup(unit_arena(), start, (size_t)(end - start)) : start;
}

TEST(the_manual_states_the_limits)
{
    const char *limits = manual("## Limits", "\n## ");

    CHECK_CONTAINS(limits, TEXT("source | %d |", DOCUMENT_MAX_BYTES));
    CHECK_CONTAINS(limits, TEXT("nesting | %d |", DOCUMENT_MAX_DEPTH));
    CHECK_CONTAINS(limits, TEXT("group | %d |", DOCUMENT_MAX_MEMBERS));
}

static const char *reference(void)
{
    const char *text =
        io_read_file(unit_arena(), AT_FDCWD, "docs/reference/keys.md", 1 << 20, NULL);

    return text ? text : "";
}

static const char *type_of(const struct key *key)
{
    bool list = key->shape == SHAPE_LIST;

    if (key->read || key->shape == SHAPE_RECORDS || key->shape == SHAPE_GROUP)
        return key_is_list(key) || !strcmp(key->name, "accounts") ? "entries" : "group";
    if (key->shape == SHAPE_SWITCH)
        return "switch";
    if (key->shape == SHAPE_NUMBER)
        return TEXT("%s to %s", amount_text(unit_arena(), key, key->least),
                    amount_text(unit_arena(), key, key->most));
    if (key->form == FORM_PATH || key->form == FORM_ROOT || key->form == FORM_PROGRAM)
        return list ? "paths" : "path";
    if (key->form == FORM_HOST)
        return "hosts";
    return list ? "list" : "text";
}

static const char *default_of(const struct key *key)
{
    if (key->shape == SHAPE_SWITCH && key->stored)
        return key->number ? " true" : " false";
    if (key->shape == SHAPE_NUMBER && key->number)
        return TEXT(" %s", amount_text(unit_arena(), key, key->number));
    return key->text ? TEXT(" %s", key->text) : "";
}

/* A row of the reference, up to its meaning. */
static const char *row_of(const struct key *key)
{
    static const char *const setters[] = {[SET_BY_ANYONE] = "any",
                                          [SET_OUTSIDE_PROJECTS] = "no project",
                                          [SET_BY_MANAGED] = "managed",
                                          [WIDENED_BY_MANAGED] = "managed, to widen"};
    const char *widens = key->widening == WIDENS_ALWAYS ? " yes" : "";

    if (key->widening == WIDENS_IF_HIGHER)
        widens = key->shape == SHAPE_SWITCH ? " if true" : " yes";
    else if (key->widening == WIDENS_IF_LOWER)
        widens = key->shape == SHAPE_SWITCH ? " if false" : " if lower";
    return TEXT("| `%s` | %s |%s | %s%s |%s |", key_label(key), type_of(key), default_of(key),
                setters[key->setter], key->guards_secrets ? "*" : "", widens);
}

static void check_listed(const char *part, const char *wanted)
{
    CHECK_TEXT(part && strstr(part, wanted) ? "" : TEXT("docs/reference/keys.md lacks: %s", wanted),
               "");
}

TEST(the_reference_has_each_key_as_the_table_has_it)
{
    const char *text = reference();
    const char *idle = strstr(text, "## Keys with no effect");
    const char *later = strstr(text, "## Keys that are not enforced");
    size_t rows = 0;
    const struct key *key;

    later = later && idle ? arena_strndup(unit_arena(), later, (size_t)(idle - later)) : "";
    for (size_t i = 0; (key = key_at(i)); i++) {
        const char *name = TEXT("`%s`", key_label(key));
        if (key->label || (key->shape == SHAPE_GROUP && !key->stored))
            continue;
        if (key->support != KEY_ENFORCED) {
            check_listed(key->support == KEY_NO_EFFECT ? idle : later, name);
            continue;
        }
        check_listed(text, row_of(key));
        CHECK_TEXT(strstr(later, name) ? TEXT("%s is enforced", name) : "", "");
        rows++;
    }
    for (const char *at = text; (at = strstr(at, "\n| `")); at++)
        rows--;
    CU_ASSERT(rows == 0);
}

TEST(the_manual_names_each_preset)
{
    for (size_t i = 0; preset_name(i); i++)
        CHECK_CONTAINS(manual("## Presets", "\n## "), TEXT("`%s`", preset_name(i)));
}

static void check_example(string_list files)
{
    struct policy policy = {0};
    struct error err;

    CU_ASSERT(
        policy_load(&policy, unit_arena(), &(struct policy_sources){.settings = files}, &err));
    CU_ASSERT(policy.deny_read.count == 2 && policy.allowed_domains.count == 2);
    CU_ASSERT(policy.denied_variables.count == 1 && !policy.notices.count);
}

/* Each has as many entries as their union. */
TEST(the_two_examples_in_the_manual_say_the_same)
{
    const char *files[] = {unit_write("a.conf", manual("```conf", "```")),
                           unit_write("a.json", manual("```json", "```"))};

    check_example((string_list){files, 1, 1});
    check_example((string_list){files + 1, 1, 1});
    check_example((string_list){files, 2, 2});
}

TEST(every_key_is_listed_once_inside_a_known_group)
{
    const struct key *key;

    for (size_t i = 0; (key = key_at(i)); i++) {
        const char *dot = strrchr(key->name, '.');
        CU_ASSERT(key_find(key->name) == key);
        CU_ASSERT(!dot || key_find(TEXT("%.*s", (int)(dot - key->name), key->name)));
    }
}
