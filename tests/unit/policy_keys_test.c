#include "lib/base/io.h"
#include "lib/policy/keys.h"
#include "lib/policy/load.h"
#include "lib/policy/tree.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <string.h>

#define TEXT(...) arena_printf(unit_arena(), __VA_ARGS__)

/* The part of the manual between two marks. */
static const char *manual(const char *from, const char *to)
{
    const char *text = io_read_file(unit_arena(), AT_FDCWD, "docs/policy.md", 1 << 20, NULL);
    const char *start = text ? strstr(text, from) : NULL;

    if (!start)
        return "(no such part of docs/policy.md; run from the top of the repository)";
    start += strlen(from);
    const char *end = strstr(start, to);
    return end ? arena_strndup(unit_arena(), start, (size_t)(end - start)) : start;
}

static const char *section(enum key_support support)
{
    static const char *const headings[] = {
        [KEY_ENFORCED] = "## Enforced keys",
        [KEY_NOT_ENFORCED] = "## Keys that are not enforced",
        [KEY_NO_EFFECT] = "## Keys with no effect",
    };

    return manual(headings[support], "\n## ");
}

static const char *row_of(const struct key *key)
{
    static const char *const types[TYPE_ANY + 1] = {
        [TYPE_SWITCH] = "switch",        [TYPE_NUMBER] = "number",
        [TYPE_CHOICE] = "choice",        [TYPE_PROGRAM] = "path",
        [TYPE_PATHS] = "paths",          [TYPE_ROOTS] = "paths",
        [TYPE_HOSTS] = "hosts",          [TYPE_NAME_PATTERNS] = "patterns",
        [TYPE_FILE_ENTRIES] = "entries", [TYPE_VARIABLE_ENTRIES] = "entries",
    };
    static const char *const setters[] = {
        [SET_BY_ANYONE] = "anyone",
        [SET_BY_MANAGED] = "managed",
        [WIDENED_BY_MANAGED] = "managed, to widen",
        [SET_UNLESS_MANAGED_HAS_IT] = "anyone, unless locked",
        [SET_UNLESS_MANAGED_HAS_FILE_RULES] = "anyone, unless locked",
        [SET_UNLESS_LOCKED] = "anyone, unless locked",
    };
    bool is_switch = key->type == TYPE_SWITCH;
    const char *const widens[] = {
        [WIDENS_NEVER] = "",
        [WIDENS_ALWAYS] = " any",
        [WIDENS_IF_HIGHER] = is_switch ? " true" : " higher",
        [WIDENS_IF_LOWER] = is_switch ? " false" : " lower",
    };
    const char *standard = key->text ? TEXT(" %s", key->text) : "";

    if (is_switch)
        standard = key->number ? " true" : " false";
    if (key->type == TYPE_NUMBER)
        standard = TEXT(" %ld", key->number);
    return TEXT("| `%s` | %s |%s | %s |%s |", key_label(key), types[key->type], standard,
                setters[key->setter], widens[key->widening]);
}

TEST(the_manual_describes_every_key_as_the_table_does)
{
    const struct key *key;

    for (size_t i = 0; (key = key_at(i)); i++) {
        if (key->type != TYPE_GROUP)
            CHECK_CONTAINS(section(key->support), key->support == KEY_ENFORCED
                                                      ? row_of(key)
                                                      : TEXT("`%s`", key_label(key)));
    }
}

TEST(the_manual_lists_no_key_that_the_table_lacks)
{
    for (enum key_support support = KEY_ENFORCED; support <= KEY_NO_EFFECT; support++) {
        const char *mark = support == KEY_ENFORCED ? "\n| `" : " `";
        const char *table = strstr(section(support), "|---");
        for (const char *at = table; at && (at = strstr(at, mark));) {
            at += strlen(mark);
            const char *label = arena_strndup(unit_arena(), at, strcspn(at, "`"));
            const struct key *key = key_find(TEXT("sandbox.%s", label));
            if (!key)
                key = key_find(label);
            CHECK_TEXT(key && key->support == support ? label : NULL, label);
        }
    }
}

TEST(the_manual_states_the_limits)
{
    const char *limits = manual("## Limits", "\n## ");

    CHECK_CONTAINS(limits, TEXT("source | %d |", DOCUMENT_MAX_BYTES));
    CHECK_CONTAINS(limits, TEXT("nesting | %d |", DOCUMENT_MAX_DEPTH));
    CHECK_CONTAINS(limits, TEXT("group | %d |", DOCUMENT_MAX_MEMBERS));
}

TEST(the_two_examples_in_the_manual_say_the_same)
{
    struct policy_sources sources = {0};
    struct policy policy = {0};
    struct error err;

    VEC_PUSH(unit_arena(), &sources.settings, unit_write("a.conf", manual("```conf", "```")));
    VEC_PUSH(unit_arena(), &sources.settings, unit_write("a.json", manual("```json", "```")));
    CU_ASSERT(policy_load(&policy, unit_arena(), &sources, &err));
    CU_ASSERT(policy.deny_read.count == 2 && policy.allowed_domains.count == 2);
    CU_ASSERT(policy.denied_variables.count == 1 && !policy.notices.count);
}

TEST(every_key_is_listed_once_inside_a_known_group)
{
    const struct key *key;

    for (size_t i = 0; (key = key_at(i)); i++) {
        const char *dot = strrchr(key->name, '.');
        CU_ASSERT(key_find(key->name) == key);
        CU_ASSERT(!dot || key_find(TEXT("%.*s", (int)(dot - key->name), key->name)));
        CU_ASSERT((key->setter == SET_UNLESS_LOCKED) == (key->lock && key_find(key->lock)));
    }
}
