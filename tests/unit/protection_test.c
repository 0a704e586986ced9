#include "tests/unit/unit.h"

#include "lib/base/diff.h"
#include "lib/base/path.h"
#include "lib/names/git_content.h"
#include "lib/names/names.h"
#include "lib/names/routes.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define RULE(kind_, path_, ...) \
    ((struct name_rule){.kind = NAME_##kind_, .path = path_, .reason = path_, __VA_ARGS__})

static struct names names_of(const struct name_rule *rules, size_t count)
{
    struct names names = {0};

    for (size_t i = 0; i < count; i++)
        VEC_PUSH(unit_arena(), rules[i].pattern ? &names.patterns : &names.rules, rules[i]);
    names_sort(&names);
    return names;
}

static const char *judged(const struct names *names, const char *path, enum name_action action)
{
    const struct name_rule *rule = names_judge(names, path, action);

    return rule ? rule->reason : "allowed";
}

TEST(a_name_is_protected_with_all_below_it_unless_it_is_opened_or_lifted)
{
    const struct name_rule rules[] = {
        RULE(PROTECTED, "/w/.a"),   RULE(OPEN, "/w/.a/trees"), RULE(PROTECTED, "/w/.a/trees/t/.b"),
        RULE(LIFTED, "/w/.a/free"), RULE(LIFTED, "/w/d"),      RULE(DENIED, "/w/d"),
        RULE(HOOKS, "/w/hooks"),    RULE(KEPT, "/w/kept")};
    struct names names = names_of(rules, COUNT_OF(rules));

    CHECK_TEXT(judged(&names, "/w/.a/x/y", NAME_WRITE), "/w/.a");
    CHECK_TEXT(judged(&names, "/w/.ab", NAME_WRITE), "allowed");
    CHECK_TEXT(judged(&names, "/w/.a/trees/t/x", NAME_WRITE), "allowed");
    CHECK_TEXT(judged(&names, "/w/.a/trees/t/.b", NAME_WRITE), "/w/.a/trees/t/.b");
    CHECK_TEXT(judged(&names, "/w/.a/trees/t", NAME_LINK), "/w/.a/trees/t/.b");
    CHECK_TEXT(judged(&names, "/w/.a/free", NAME_WRITE), "allowed");
    CHECK_TEXT(judged(&names, "/w/.a", NAME_FOLDER), "allowed");
    CHECK_TEXT(judged(&names, "/w/d/x", NAME_WRITE), "/w/d");
    CHECK_TEXT(judged(&names, "/w/hooks/a.sample", NAME_WRITE), "allowed");
    CHECK_TEXT(judged(&names, "/w/hooks/a", NAME_REMOVE), "/w/hooks");
    CHECK_TEXT(judged(&names, "/w/kept", NAME_REPLACE), "allowed");
    CHECK_TEXT(judged(&names, "/w/kept", NAME_REMOVE), "/w/kept");
}

TEST(a_pattern_denies_its_matches_and_what_is_in_them)
{
    const struct name_rule rules[] = {RULE(DENIED, "/w", .pattern = "**/a/**/*.x"),
                                      RULE(DENIED, "/v", .pattern = "?/b")};
    struct names names = names_of(rules, COUNT_OF(rules));

    CHECK_TEXT(judged(&names, "/w/a/.x", NAME_WRITE), "/w");
    CHECK_TEXT(judged(&names, "/w/b/a/a/c/d.x/e", NAME_WRITE), "/w");
    CHECK_TEXT(judged(&names, "/w/b.x/a", NAME_WRITE), "allowed");
    CHECK_TEXT(judged(&names, "/v/a/b", NAME_WRITE), "/v");
    CHECK_TEXT(judged(&names, "/v/a/a/b", NAME_WRITE), "allowed");
    CU_ASSERT(names_reach_below(&names, "/v/a") && !names_reach_below(&names, "/v/aa"));
}

/* What /proc does with case is not known to lib/names, so it must assume the worst. */
TEST(other_spellings_are_refused_where_the_file_system_may_ignore_case)
{
    const struct name_rule rules[] = {RULE(PROTECTED, "/proc/.husky")};
    struct names names = names_of(rules, COUNT_OF(rules));

    CHECK_TEXT(judged(&names, "/proc/.HUSKY/a", NAME_WRITE), "/proc/.husky");
    CHECK_TEXT(judged(&names, "/proc/.hu\u017f\u212a\u200dy", NAME_WRITE), "/proc/.husky");
    CHECK_TEXT(judged(&names, "/proc/.husk\u00ff", NAME_WRITE), "allowed");
    CU_ASSERT(name_is("CON\ufb01G/a", "config") && !name_is("configs", "config"));
}

static const char *random_path(unsigned *seed)
{
    static const char *const parts[] = {"a", "a-b", "a.b", "b"};
    const char *path = "/w";

    for (int depth = rand_r(seed) % 4; depth >= 0; depth--)
        path = path_join(unit_arena(), path, parts[rand_r(seed) % 4]);
    return path;
}

TEST(the_search_of_random_rules_finds_what_a_look_at_each_does)
{
    const enum name_kind kinds[] = {NAME_DENIED, NAME_PROTECTED, NAME_PROTECTED, NAME_LIFTED};
    unsigned seed = 17;

    for (int round = 0; round < 300; round++) {
        struct name_rule rules[10];
        for (size_t i = 0; i < COUNT_OF(rules); i++)
            rules[i] = (struct name_rule){
                .kind = kinds[rand_r(&seed) % 4], .path = random_path(&seed), .reason = ""};
        struct names names = names_of(rules, COUNT_OF(rules));
        for (int probe = 0; probe < 20; probe++) {
            const char *path = random_path(&seed);
            bool under[NAME_KINDS] = {false};
            for (size_t i = 0; i < COUNT_OF(rules); i++)
                under[rules[i].kind] |= path_within(path, rules[i].path);
            CU_ASSERT((names_judge(&names, path, NAME_WRITE) != NULL) ==
                      (under[NAME_DENIED] || (under[NAME_PROTECTED] && !under[NAME_LIFTED])));
        }
    }
}

static const char *harm(const char *before, const char *after)
{
    return git_config_harm(unit_arena(), before, after, (struct git_module){0}) ?: "harmless";
}

TEST(a_key_is_found_however_git_lets_it_be_written)
{
    static const char *const texts[] = {
        "[core]\nfsmonitor = x",         "[user] [CORE] FsMonitor=x\r\n",
        "\xef\xbb\xbf[core]fsmonitor=x", "[user]\nname = a # \\\n[core]\nfsmonitor = x",
        "[user \"]\"] [core] fsmonitor", "[user]\nname = \"\\\\\"\n[core]\nfsmonitor = fal\\\nsey"};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        CHECK_TEXT(harm("", texts[i]), "core.fsmonitor");
    CHECK_TEXT(harm("", "[user]\nname = a\\\n[core] fsmonitor = x"), "harmless");
}

TEST(settings_that_are_not_harmless_must_stay_as_they_are_and_in_order)
{
    const char *mine = "[core]\npager = a\npager = b\n[remote \"o\"]\nuploadpack = c\n";

    CHECK_TEXT(harm(mine, TEXT("[user]\nname = n\n%s[branch \"b\"]\nremote = o", mine)),
               "harmless");
    CHECK_TEXT(harm(mine, "[core]\npager = a\npager = b\n"), "harmless");
    CHECK_TEXT(harm(mine, "[core]\npager = b\npager = a\n"), "core.pager");
    CHECK_TEXT(harm(mine, "[core]\npager = a\n"), "core.pager");
}

TEST(an_address_names_no_helper_and_a_work_tree_stays_in_its_superproject)
{
    const char *tree = "[core]\nworktree = ../../../m";

    CHECK_TEXT(harm("", "[remote \"o\"]\nurl = git@h:a\nurl = ../b\nurl = https://h/c"),
               "harmless");
    CHECK_TEXT(harm("", "[remote \"o\"]\nurl = ext::sh"), "remote.o.url");
    CHECK_TEXT(harm("", "[branch \"b\"]\nremote = other://a"), "branch.b.remote");
    CHECK_TEXT(harm("", "[remote \"o\"]\nurl = ssh://h/%70roc/7/cwd"), "remote.o.url");
    CHECK_TEXT(harm("", "[remote \"o\"]\nurl = https://h/proc/7\n[branch \"b\"]\nany = x"),
               "harmless");
    CHECK_TEXT(harm("", "[submodule \"m\"]\nupdate = !a"), "submodule.m.update");
    CHECK_TEXT(harm("", "[extensions]\nrefStorage = files:///a"), "extensions.refstorage");
    CHECK_TEXT(harm("", tree), "core.worktree");
    CU_ASSERT(!git_config_harm(unit_arena(), "", tree, (struct git_module){.depth = 3}));
    CU_ASSERT(git_config_harm(unit_arena(), "", tree, (struct git_module){.depth = 2}) != NULL);
}

TEST(no_part_of_a_way_through_proc_can_be_left_in_a_link)
{
    static const char *const unsafe[] = {"/proc/7/root/tmp",
                                         "../..//proc/./7/cwd",
                                         "a/proc/7/fd/3",
                                         "/proc/7",
                                         "/proc/7/task/7/cwd",
                                         "/proc",
                                         "proc/",
                                         "/proc/self",
                                         "/proc/self/../7",
                                         "/proc/sys",
                                         "/proc/net",
                                         "/dev/fd",
                                         "/dev/fd/./..",
                                         "/proc/self/root/proc/7/cwd",
                                         "t/sbxsh-1000/a",
                                         "sbxsh-layers"};
    static const char *const safe[] = {"/",
                                       "a/..",
                                       "releases/7",
                                       "/root",
                                       "../fs/proc/inode.c",
                                       "data/proc/01/scan",
                                       "sbxsh-0.1",
                                       "/proc/mounts",
                                       "../proc/self/mounts",
                                       "/proc/self/fd/1",
                                       "/dev/fd/1",
                                       "/proc/self/cwd/a"};

    for (size_t i = 0; i < COUNT_OF(unsafe); i++)
        CHECK_TEXT(route_is_safe(unsafe[i], "link") ? "safe" : unsafe[i], unsafe[i]);
    for (size_t i = 0; i < COUNT_OF(safe); i++)
        CHECK_TEXT(route_is_safe(safe[i], "link") ? safe[i] : "unsafe", safe[i]);
    CU_ASSERT(route_is_safe("/proc/self/fd", "fd") && route_is_safe("/proc", "proc"));
    CU_ASSERT(!route_is_safe("/proc/self/fd", "proc") && !route_is_safe("/proc/7/fd", "fd"));
}

/* A link that passes, and the folder that the kernel finds behind it. */
struct way {
    const char *name;
    const char *path;
    struct stat info;
};

typedef VEC(struct way) way_list;

static void try_link(way_list *ways, struct way from, const char *rest)
{
    static const char *const names[] = {"link", "proc", "fd"};
    struct way way = {.path = TEXT("%s%s", from.path, rest)};

    if (stat(way.path, &way.info) < 0 || !S_ISDIR(way.info.st_mode))
        return;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        bool is_new = route_is_safe(TEXT("%s%s", from.name, rest), way.name = names[i]);
        VEC_EACH (known, ways)
            is_new &= known->name != way.name || known->info.st_dev != way.info.st_dev ||
                      known->info.st_ino != way.info.st_ino;
        if (is_new)
            VEC_PUSH(unit_arena(), ways, way);
    }
}

TEST(no_chain_of_links_that_pass_reaches_the_folder_of_another_process)
{
    const char *goal = path_parent(unit_arena(), unit_write("goal/file", ""));
    const char *start = getcwd(arena_alloc(unit_arena(), PATH_MAX), PATH_MAX);
    struct stat wanted, found;
    way_list ways = {0};

    CU_ASSERT_FATAL(chdir(goal) == 0 && stat(".", &wanted) == 0);
    pid_t other = fork();
    if (!other)
        _exit(pause());
    CU_ASSERT_FATAL(other > 0);
    CU_ASSERT(start && chdir(start) == 0);
    const char *parts[] = {
        "",      "/..",  "/proc",           "/dev", "/fd", "/self", "/sys", "/net",
        "/task", "/cwd", TEXT("/%d", other)};
    const size_t count = COUNT_OF(parts);

    CU_ASSERT(stat(TEXT("/proc/%d/cwd", other), &found) == 0 && found.st_ino == wanted.st_ino);
    VEC_PUSH(unit_arena(), &ways, (struct way){.name = "/", .path = "/"});
    for (size_t i = 0; i < ways.count; i++)
        for (size_t n = 0; n < count * count * count; n++)
            try_link(&ways, ways.items[i],
                     TEXT("%s%s%s", parts[n % count], parts[n / count % count],
                          parts[n / count / count]));
    VEC_EACH (way, &ways)
        CHECK_TEXT(way->info.st_dev == wanted.st_dev && way->info.st_ino == wanted.st_ino
                       ? way->path
                       : "elsewhere",
                   "elsewhere");
    kill(other, SIGKILL);
    waitpid(other, NULL, 0);
}

TEST(only_new_exec_lines_of_a_rebase_are_disarmed_and_only_once)
{
    const char *once = git_todo_disarm(unit_arena(), "exec mine\n", "pick 1\nexec mine\n\tx new");

    CHECK_CONTAINS(once, "pick 1\nexec mine\nexec test -d /dev/.sbxsh ||");
    CHECK_CONTAINS(once, "exit 1; }; new");
    CHECK_TEXT(git_todo_disarm(unit_arena(), "exec mine\n", once), once);
}

TEST(a_diff_has_a_hunk_for_each_distant_change)
{
    CHECK_TEXT(diff_hunks(unit_arena(), "a\n", "a\n"), "");
    CHECK_TEXT(diff_hunks(unit_arena(), "", "a"),
               "@@ -0,0 +1,1 @@\n+a\n\\ No newline at end of file\n");
    CHECK_TEXT(diff_hunks(unit_arena(), "a\n1\n2\n3\n4\n5\n6\n7\nb\n", "1\n2\n3\n4\n5\n6\n7\nc\n"),
               "@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,4 +5,4 @@\n 5\n 6\n 7\n-b\n+c\n");
    CHECK_CONTAINS(diff_hunks(unit_arena(), unit_repeat("a\n", 5000), unit_repeat("b\n", 5000)),
                   "@@ -1,5000 +1,5000 @@\n-a\n");
}
