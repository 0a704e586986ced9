#include "lib/host/push_rule.h"
#include "proxy/git/push_rules.h"
#include "tests/unit/unit.h"

#include <string.h>

#define ZERO "0000000000000000000000000000000000000000"
#define SOME "1234567890abcdef1234567890abcdef12345678"
#define NEW(ref) ZERO " " SOME " " ref

/* Makes a packet of each part between "|", and a flush of an empty one. "~" stands for NUL. */
static struct buffer packets(const char *text)
{
    struct buffer body = {0};
    char *rest = arena_strdup(unit_arena(), text);

    for (const char *part; (part = strsep(&rest, "|"));)
        buffer_printf(&body, "%04zx%s", *part ? strlen(part) + 4 : 0, part);
    for (size_t i = 0; i < body.length; i++)
        if (body.bytes[i] == '~')
            body.bytes[i] = '\0';
    return body;
}

/* The refs, with "-" before a deletion; or the problem. */
static const char *read_list(const char *text)
{
    struct buffer body = packets(text);
    struct push_reader reader = {0};
    const char *found = "";

    if (push_reader_feed(&reader, body.bytes, body.length, true) != PUSH_LISTED)
        found = reader.problem;
    else
        VEC_EACH (update, &reader.updates)
            found = TEXT("%s%s%s;", found, update->deletes ? "-" : "", update->name);
    push_reader_clear(&reader);
    buffer_clear(&body);
    return found;
}

TEST(the_refs_of_a_push_are_read_in_each_form_that_git_writes)
{
    CHECK_TEXT(read_list(""), "");
    CHECK_TEXT(read_list(NEW("refs/a~ report-status") "|" SOME " " ZERO " refs/b\n|"),
               "refs/a;-refs/b;");
    CHECK_TEXT(read_list("shallow " SOME "\n|" NEW("refs/a") "||an option|"), "refs/a;");
    CHECK_TEXT(read_list(TEXT("%s %s refs/a|", unit_repeat("1", 64), unit_repeat("0", 64))),
               "-refs/a;");
    CHECK_TEXT(read_list("push-cert~ report-status|pusher x\n|\n|" NEW(
                   "refs/a\n") "|-----BEGIN\n|" NEW("refs/b\n") "|push-cert-end\n|"),
               "refs/a;refs/b;");
}

TEST(a_list_of_refs_that_servers_could_read_differently_is_unreadable)
{
    const char *const names[] = {"HEAD",   "refs/a/../b", "refs/a//b",   "refs/a b", "refs/a\r",
                                 "refs/*", "refs/a/",     "refs/a.lock", "refs/.a",  "refs/a\\b"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        CHECK_CONTAINS(read_list(TEXT(NEW("%s|"), names[i])), "is not valid");
    CHECK_CONTAINS(read_list(TEXT(NEW("refs/%s|"), unit_repeat("a", PUSH_REF_LIMIT))), "not valid");
    CHECK_CONTAINS(read_list(NEW("refs/a")), "ends within");
    CHECK_CONTAINS(read_list("|" NEW("refs/a") "|"), "follows its empty list");
    CHECK_CONTAINS(read_list(NEW("refs/a\n") NEW("refs/b") "|"), "not one line");
    CHECK_CONTAINS(read_list(ZERO "\t" SOME " refs/a|"), "no update");
    CHECK_CONTAINS(read_list("push-cert|\n|1234|" NEW("refs/a\n") "|"), "not one line");
    CHECK_CONTAINS(read_list("push-cert|\n|" NEW("refs/a\n") "|"), "has no end");
    CHECK_CONTAINS(read_list(unit_repeat(NEW("refs/a|"), 100000)), "over 8 MiB");
}

static bool lists(const char *text, const char *repository)
{
    struct repository_pattern pattern;
    struct request_path path;
    struct error err;

    return repository_pattern_parse(&pattern, unit_arena(), text, &err) &&
           !request_path_parse(&path, unit_arena(), repository) &&
           repository_pattern_matches(&pattern, unit_arena(), &path);
}

TEST(a_repository_is_matched_by_whole_segments_with_or_without_its_suffix)
{
    CU_ASSERT(lists("a.test/org/app", "/org/app.git") && lists("a.test/org/app.git", "/org/app"));
    CU_ASSERT(lists("a.test/org/*", "/org/app/.git") && lists("a.test/org/**", "/org/a/b.git"));
    CU_ASSERT(!lists("a.test/org/*", "/org/.git") && !lists("a.test/org/*", "/org/a/b"));
    CU_ASSERT(!lists("a.test/org/*", "/org/a%2Fb") && !lists("a.test/org/*", "/org2/a"));
    CU_ASSERT(!lists("a.test", "/a") && !lists("https://a.test/a", "/a"));
}
