#include "tests/unit/unit.h"

#include "lib/explain/journal.h"

#include <string.h>

/* Each as a letter for its access, and its path with "@" for the test's folder. */
static const char *show(const attempt_list *attempts)
{
    size_t length = strlen(unit_folder());
    const char *all = "";

    VEC_EACH (each, attempts) {
        bool ours = !strncmp(each->path, unit_folder(), length);
        all = arena_printf(unit_arena(), "%s %c:%s%s", all,
                           each->is_unsure ? '?' : "rwmx"[each->access], ours ? "@" : "",
                           each->path + (ours ? length : 0));
    }
    return all + (all[0] == ' ');
}

static const char *in_text(const char *text)
{
    struct plan plan = {.folder = unit_folder()};
    attempt_list attempts = {0};

    unit_write("d/f", "");
    VEC_PUSH(unit_arena(), &plan.steps, (struct step){.kind = STEP_READ, .path = "/"});
    attempts_from_text(&attempts, unit_arena(), text, &plan);
    return show(&attempts);
}

static const char *in_errors(const char *errors)
{
    attempt_list attempts = {0};

    attempts_from_errors(&attempts, unit_arena(), errors, "/w");
    return show(&attempts);
}

TEST(redirections_and_well_known_programs_tell_what_is_read_and_nothing_of_writes)
{
    CHECK_TEXT(in_text("x <a >>/b 2>&1 <<<c"), "r:@/a");
    CHECK_TEXT(in_text("touch /b; mkdir /c; rm -f /e; nice grep a b"), "r:@/b");
    CHECK_TEXT(in_text("grep -A 3 a b; python3 c /d; head -1 e"), "?:@/a ?:@/b r:@/c ?:/d r:@/e");
}

TEST(a_word_that_may_be_no_file_or_may_not_be_reached_is_left_out)
{
    CHECK_TEXT(in_text("echo /a; tool .env --key=/k; cat $X/a $(x)"), "?:/k");
    CHECK_TEXT(in_text("make && cat /a; cat /b &"), "");
    CHECK_TEXT(in_text("nice cat /a 2>/dev/null; cat /b 2>/dev/null"), "r:/b");
    CHECK_TEXT(in_text("cd absent && cat /a"), "r:@/absent");
}

TEST(the_path_is_found_in_the_errors_of_common_programs)
{
    CHECK_TEXT(in_errors("/bin/job: line 1: /a: Permission denied\n"
                         "cat: cannot open '/b c': Permission denied\n"
                         "ls: cannot access ‘/d’: No such file or directory\n"
                         "PermissionError: [Errno 13] Permission denied: '.env'\n"
                         "open /f: no such file or directory\n"
                         "java.io.FileNotFoundException: /g (Permission denied)\n"
                         "Permission denied\n/i: Is a directory\n/j: Read-only file system"),
               "r:/a r:/b c r:/d r:/w/.env r:/f r:/g");
}

TEST(credentials_and_protected_names_are_sensitive_in_any_folder)
{
    static const char *const paths[] = {
        "/h/.ssh",      "/h/.aws/config", "/h/.config/gh/hosts.yml", "/p/.git/hooks/x",
        "/p/.claude/a", "/h/.bashrc",     "/p/.env.production",      "/p/tls.key"};

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        CHECK_TEXT(refusal_is_sensitive(paths[i]) ? paths[i] : "harmless", paths[i]);
    CU_ASSERT(!refusal_is_sensitive("/h/.sshx/a.ssh") && !refusal_is_sensitive("/h/.config/tool"));
}

TEST(a_notice_of_the_proxy_gives_its_host_port_and_rule)
{
    struct host_target target;

    CHECK_TEXT(journal_parse_notice(&target, "blocked [::1]:80: a: b"), "a: b");
    CU_ASSERT(target.is_address && target.port == 80);
    CHECK_TEXT(journal_parse_notice(&target, "blocked a.test: rule"), "rule");
    CU_ASSERT(!strcmp(target.name, "a.test") && target.port == 0);
    CU_ASSERT(!journal_parse_notice(&target, "blocked writing /a: rule"));
    CU_ASSERT(!journal_parse_notice(&target, "blocked a.test"));
}
