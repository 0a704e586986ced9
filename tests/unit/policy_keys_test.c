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
    }
}
