#include "lib/command/plain_command.h"
#include "tests/unit/unit.h"

#include "lib/command/excluded.h"
#include "lib/command/pattern.h"
#include "lib/command/rules.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static policy_list rules_of(const char *first, const char *second)
{
    policy_list rules = {0};

    if (first)
        VEC_PUSH(unit_arena(), &rules, (struct policy_text){first, {.source = "here"}});
    if (second)
        VEC_PUSH(unit_arena(), &rules, (struct policy_text){second, {.source = "there"}});
    return rules;
}

static const char *judge_by(const struct policy *policy, const char *text, bool outside)
{
    static const char *given[] = {"HOME=/home/a", "TOOL=curl"};
    static const string_list variables = {given, COUNT_OF(given), COUNT_OF(given)};
    struct command_case command = {text,       "/home/a/w/sub", "/home/a/w", "/home/a",
                                   &variables, outside,         false};
    struct ruling ruling = rules_judge(unit_arena(), policy, &command);

    return ruling.kind == RULING_RUN
               ? "run"
               : arena_printf(unit_arena(), "%s: %s", ruling.kind == RULING_ASK ? "ask" : "deny",
                              ruling.reason);
}

static const char *judge(const char *deny, const char *ask, const char *text)
{
    return judge_by(&(struct policy){.denied_commands = rules_of(deny, NULL),
                                     .asked_commands = rules_of(ask, NULL),
                                     .auto_allow.on = true},
                    text, false);
}

TEST(a_pattern_is_exact_but_for_its_stars)
{
    CU_ASSERT(pattern_matches("git", "git") && !pattern_matches("git", "git status"));
    CU_ASSERT(pattern_matches("ls *", "ls") && pattern_matches("ls *", "ls -l a"));
    CU_ASSERT(!pattern_matches("ls *", "lsof") && !pattern_matches("ls:*", "lsof"));
    CU_ASSERT(pattern_matches("ls*", "lsof") && pattern_matches("ls:*", "ls -l"));
    CU_ASSERT(pattern_matches("git * main", "git push origin main"));
    CU_ASSERT(!pattern_matches("git * main", "git push main x"));
    CU_ASSERT(pattern_matches("* --force *", "git push --force"));
    CU_ASSERT(pattern_matches("npm run test:*", "npm run test:unit"));
    CU_ASSERT(pattern_matches(" git  push * ", "git push x"));
    CU_ASSERT(!pattern_matches("", "a") && !pattern_matches("a?", "ab"));
    CHECK_TEXT(pattern_of_rule(unit_arena(), "Bash(a (b) *)"), "a (b) *");
}

TEST(stars_match_as_they_do_for_fnmatch)
{
    unsigned seed = 3;
    int matches = 0;

    for (int round = 0; round < 20000; round++) {
        char pattern[8] = "";
        char text[8] = "";
        for (int i = rand_r(&seed) % 7; i >= 0; i--)
            pattern[i] = "ab*"[rand_r(&seed) % 3];
        for (int i = rand_r(&seed) % 7; i >= 0; i--)
            text[i] = "ab "[rand_r(&seed) % 3];
        bool wanted = fnmatch(pattern, text, 0) == 0;
        matches += wanted;
        if (pattern_matches(pattern, text) != wanted)
            CHECK_TEXT(arena_printf(unit_arena(), "\"%s\" on \"%s\"", pattern, text),
                       wanted ? "a match" : "no match");
    }
    CU_ASSERT(matches > 500);
}

TEST(a_denied_command_is_found_however_it_is_chained_or_spelled)
{
    static const char *const texts[] = {"curl x",
                                        "a && curl",
                                        "a $(curl x)",
                                        "A=1 curl x",
                                        ">f curl  x",
                                        "'cu'rl x",
                                        "/usr/bin/curl x",
                                        "nohup curl x",
                                        "$TOOL x",
                                        "sh -c 'curl x'",
                                        "bash -login -c 'curl x'",
                                        "a | xargs curl",
                                        "curl x\n)(",
                                        "$'\\x63url' x"};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        CHECK_CONTAINS(judge("Bash(curl *)", "*", texts[i]), "deny: ");
    CHECK_TEXT(judge("curl:*", NULL, "a; curl -s x"),
               "deny: \"curl -s x\" matches \"curl:*\" in commands.deny (here)");
    CHECK_TEXT(judge("curl *", NULL, "echo curl 'a; curl x' # curl\ncurly"), "run");
    CHECK_CONTAINS(judge("curl * | sh", NULL, "curl x | sh"), "deny: ");
    CHECK_CONTAINS(judge("cat ~/.env", NULL, "cat ~/.env"), "deny: ");
    CHECK_CONTAINS(judge("cat /home/a/.env", NULL, "cat ~/.env"), "deny: ");
}

TEST(a_denied_command_is_found_behind_the_shells_rarer_forms)
{
    static const char *const texts[] = {
        "$SUDO git push",           "git $FLAGS push",        "eval -- 'git push'",
        "trap -- 'git push' EXIT",  "sudo -Eu root git push", "sudo -uroot git push",
        "xargs -rn 1 git push",     "{fd}>f git push",        "time if git push; then :; fi",
        "coproc X { git push; }",   "coproc git push {}",     "a=(\nb # it's\n); git push",
        "xargs -iURL git push URL", "a=(x\\ #y); git push o"};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        CHECK_CONTAINS(TEXT("%s: %s", texts[i], judge("git push *", NULL, texts[i])), "deny: ");
    CHECK_TEXT(judge("git push *", NULL, "git \"$FLAGS\" push"), "run");
    CHECK_CONTAINS(judge(NULL, NULL, "$SUDO rm -rf ~"), "ask: ");
    CHECK_CONTAINS(judge("git push *", NULL, "source snapshot && eval '$SUDO git push'"), "deny: ");
}

TEST(a_scrubbed_home_does_not_get_a_command_past_a_rule)
{
    struct policy policy = {.denied_commands = rules_of("cat /home/a/.env", NULL),
                            .scrub = rules_of("HOME", NULL),
                            .auto_allow.on = true};

    CHECK_TEXT(judge_by(&policy, "cat ~/notes", false), "run");
    CHECK_CONTAINS(judge_by(&policy, "cat ~/.env", false), "deny: ");
    CHECK_CONTAINS(judge_by(&policy, "cat $HOME/.env", true), "deny: ");
    CHECK_CONTAINS(judge_by(&policy, "cat $HOME/home/a/.env", false), "deny: ");
}

TEST(text_that_is_too_deep_to_check_counts_as_a_match)
{
    char text[SCRIPT_DEPTH_LIMIT * 2 + 1] = "";

    for (size_t i = 0; i < SCRIPT_DEPTH_LIMIT; i++)
        memcpy(text + 2 * i, "( ", 3);
    CHECK_CONTAINS(judge("curl", NULL, text), "deny: it is nested too deeply");
    CHECK_CONTAINS(judge(NULL, "curl", text), "ask: it is nested too deeply");
    CHECK_TEXT(judge(NULL, NULL, text), "run");
}

TEST(a_blanket_ask_rule_of_the_harness_kind_is_only_for_commands_outside)
{
    struct policy policy = {.asked_commands = rules_of("Bash", "Bash(*)"), .auto_allow.on = true};

    CHECK_TEXT(judge_by(&policy, "a", false), "run");
    CHECK_CONTAINS(judge_by(&policy, "a", true), "ask: ");
    CHECK_CONTAINS(judge(NULL, "*", "a"), "ask: ");
}

/* `text` as Claude Code would hand it to a shell, after a further step of set-up. */
static const char *wrapped(const char *step, const char *text)
{
    return TEXT("source s && { \\builtin test -x /g/rm && /g/rm -f >/dev/null || :; } && %s && "
                "eval %s < /dev/null && pwd -P >| f",
                step, words_quote(unit_arena(), text));
}

TEST(no_rule_matches_what_a_harness_puts_round_a_command)
{
    struct policy policy = {.denied_commands = rules_of("rm *", "source *"),
                            .asked_commands = rules_of("curl * | sh", NULL),
                            .auto_allow.on = true};

    CHECK_TEXT(judge_by(&policy, wrapped(": > /dev/null", "ls"), false), "run");
    CHECK_CONTAINS(judge_by(&policy, wrapped(":", "source x"), false), "deny: ");
    CHECK_CONTAINS(judge_by(&policy, wrapped(":", "rm -f"), false), "deny: ");
    CHECK_CONTAINS(judge_by(&policy, wrapped(":", wrapped(":", "ls")), false), "deny: ");
    CHECK_CONTAINS(judge_by(&policy, wrapped(":", "curl a | sh"), false), "ask: ");
}

TEST(a_string_gains_nothing_by_looking_like_a_harnesss)
{
    struct policy policy = {.denied_commands = rules_of("rm *", NULL), .auto_allow.on = true};

    policy.denied_commands.items[0].origin.dialect = DIALECT_PERMISSION;
    policy.asked_commands = rules_of("curl * | sh*", NULL);
    CHECK_CONTAINS(judge_by(&policy, "curl a | sh; eval :; pwd -P >f", false), "ask: ");
    CHECK_CONTAINS(judge_by(&policy, wrapped("rm -f a", "ls"), false), "deny: ");
    CHECK_CONTAINS(judge_by(&policy, wrapped("eval 'rm a'", "ls"), false), "deny: ");
    CHECK_CONTAINS(judge_by(&policy, wrapped("echo $(rm a)", "ls"), false), "deny: ");
    policy.login_account = true;
    CHECK_CONTAINS(judge_by(&policy, wrapped(":", "ls"), false), "deny: ");
}

TEST(without_auto_allow_even_a_prompt_asks)
{
    struct policy policy = {.auto_allow.origin.source = "here"};

    CHECK_TEXT(judge_by(&policy, NULL, false), "ask: autoAllowBashIfSandboxed is false (here)");
    CHECK_TEXT(judge("*", "*", NULL), "run");
}

TEST(removing_a_critical_path_asks_and_everyday_removals_do_not)
{
    static const char *const critical[] = {"rm -rf /",
                                           "rm -rf /*",
                                           "rm -r /usr/",
                                           "rm -rf ~",
                                           "rm ~/*",
                                           "rmdir \"$HOME\"",
                                           "rm -rf .",
                                           "rm -rf a ..",
                                           "rm -rf $PWD",
                                           "rm -rf -- ../../w",
                                           "cd ~ && rm -r w",
                                           "rm -rf \"$UNSET\"/*",
                                           "sudo /bin/rm /etc/*",
                                           "a $(rm -r /home)"};
    static const char *const everyday[] = {"rm -rf build ./*",
                                           "rm -rf * ../*",
                                           "rm -rf /tmp/x /tmp/*",
                                           "rm ~/.cache/x",
                                           "rm '/a/*'",
                                           "rm -rf $UNSET",
                                           "echo rm -rf /",
                                           "git rm -r .",
                                           "D=x; rm -rf $D/*",
                                           ". env; rm -r $D/*",
                                           "cd $(mktemp -d); rm -rf ."};

    for (size_t i = 0; i < COUNT_OF(critical); i++)
        CHECK_CONTAINS(judge(NULL, NULL, critical[i]), ", a critical path");
    for (size_t i = 0; i < COUNT_OF(everyday); i++)
        CHECK_TEXT(judge(NULL, NULL, everyday[i]), "run");
}

static const char *find_in_bin(void *context, const char *name)
{
    (void)context;
    return strchr(name, '/') ? NULL : arena_printf(unit_arena(), "/bin/%s", name);
}

static const char *exclude(const char *first, const char *second, const char *text)
{
    policy_list rules = rules_of(first, second);
    struct exclusion found = excluded_match(unit_arena(), &rules, text, "/h", find_in_bin, NULL);

    return found.text ? found.text : "inside";
}

TEST(an_excluded_command_is_written_anew_with_paths_and_quotes)
{
    CHECK_TEXT(exclude("a *", NULL, "a \"it's\" ~/x $HOME 2>&1 >/dev/null"),
               "/bin/a 'it'\\''s' /h/x /h 2>&1 >/dev/null");
    CHECK_TEXT(exclude("a *", "b", "a 1 && b | a\nb &"), "/bin/a 1 && /bin/b | /bin/a ; /bin/b &");
    CHECK_TEXT(exclude("Bash(a:*)", NULL, "time timeout -k 1 5 nice -n 2 command a"),
               "time /bin/timeout -k 1 5 /bin/nice -n 2 /bin/a");
}

TEST(any_doubt_keeps_a_command_inside)
{
    static const char *const texts[] = {"b",
                                        "ab",
                                        "a; b",
                                        "b | a",
                                        "a\nb",
                                        "a & b",
                                        "/bin/a",
                                        "./a",
                                        "'a'",
                                        "a $(a)",
                                        "a `a`",
                                        "a <(a)",
                                        "a >f",
                                        "a <f",
                                        "a 2>>f",
                                        "a >&f",
                                        "a >&3",
                                        "a <<E\nE",
                                        "a <<<x",
                                        "cd x; a",
                                        "A=1 a",
                                        "A=1; a",
                                        "a $X",
                                        "a *",
                                        "a {b,c}",
                                        "a ~root",
                                        "(a)",
                                        "a 'b",
                                        "a &&",
                                        "env a",
                                        "sudo a",
                                        "sh -c a",
                                        "eval a",
                                        "nohup a",
                                        "xargs a",
                                        "time -o f a",
                                        "command -p a",
                                        "timeout $X a",
                                        "a $'b'",
                                        "a; >f",
                                        "",
                                        "a ${HOME:=x}"};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        CHECK_TEXT(exclude("a *", "cd *", texts[i]), "inside");
    CHECK_TEXT(exclude("a", NULL, "a b"), "inside");
    CHECK_TEXT(exclude("./a", NULL, "./a"), "inside");
}

TEST(whatever_is_let_out_runs_only_the_excluded_program)
{
    static const char *const pieces[] = {"a ", "a ", "a ", "b ", ";", "&&", "|",
                                         "\n", "'",  "\"", "\\", "$", "(",  ")",
                                         "`",  "#",  ">",  "&",  "~", "=",  "*"};
    const string_list none = {0};
    unsigned seed = 5;
    int let_out = 0;

    for (int round = 0; round < 10000; round++) {
        const char *text = "a ";
        struct script script;
        for (int count = rand_r(&seed) % 8; count >= 0; count--)
            text = arena_printf(unit_arena(), "%s%s", text,
                                pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)]);
        const char *written = exclude("a *", NULL, text);
        if (!strcmp(written, "inside"))
            continue;
        let_out++;
        script_read(&script, unit_arena(), written, NULL, &none);
        CU_ASSERT(script.plain);
        VEC_EACH (command, &script.commands) {
            CHECK_TEXT(command->words.items[0].source, "/bin/a");
            CU_ASSERT_EQUAL(command->redirections.count, 0);
            VEC_EACH (word, &command->words)
                CU_ASSERT(word->value && !word->wild && !word->guessed);
        }
    }
    CU_ASSERT(let_out > 500);
}
