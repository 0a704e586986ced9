#include "tests/unit/unit.h"

#include "lib/command/script.h"

#include <stdlib.h>
#include <string.h>

static struct script read_text(const char *text)
{
    static const char *given[] = {"HOME=/home/a", "X=one", "SPACED=a b"};
    static const string_list variables = {given, COUNT_OF(given), COUNT_OF(given)};
    struct script script;

    script_read(&script, unit_arena(), text, "/w", &variables);
    return script;
}

/* Each command as "[word word]", with "?" for a word whose value is unknown. */
static const char *list(const char *text, bool only_reached)
{
    struct script script = read_text(text);
    const char *all = "";

    VEC_EACH (command, &script.commands) {
        const char *words = "";
        VEC_EACH (word, &command->words)
            words = arena_printf(unit_arena(), "%s %s", words, word->value ? word->value : "?");
        if (words[0] && (command->reached || !only_reached))
            all = arena_printf(unit_arena(), "%s[%s]", all, words + 1);
    }
    return all;
}

#define COMMANDS(text, wanted) CHECK_TEXT(list(text, false), wanted)
#define REACHED(text, wanted) CHECK_TEXT(list(text, true), wanted)

TEST(every_operator_and_a_line_end_separates_commands)
{
    COMMANDS("a 1&&b||c;d|e|&f&g\nh", "[a 1][b][c][d][e][f][g][h]");
    COMMANDS("a &&\n\n b # c; d\ne#f", "[a][b][e#f]");
    COMMANDS("a \\\n b; r\\\nm", "[a b][rm]");
    COMMANDS("", "");
}

TEST(quoting_hides_operators_and_is_taken_off)
{
    COMMANDS("a 'b; c' \"d && e\" f\\;g ''", "[a b; c d && e f;g ]");
    COMMANDS("\"r\"'m' \"\\$\\a\" '$(x)' \"'\"", "[rm $\\a $(x) ']");
    CHECK_TEXT(read_text("$'\\x72\\155\\t\\''").commands.items[0].words.items[0].text, "rm\t'");
}

TEST(commands_are_found_in_every_kind_of_substitution)
{
    COMMANDS("a $(b 1; c) \"$(d \")\")\"", "[b 1][c][d )][a ? ?]");
    COMMANDS("a `b \\`c\\`` \"`d`\"", "[c][b ?][d][a ? ?]");
    COMMANDS("a <(b) >(c) < <(d)", "[b][c][d][a ? ?]");
    COMMANDS("a ${v:-$(b)} $((1 + $(c))) $((d) | e)", "[b][c][d][e][a ? ? ?]");
    COMMANDS("v=$(a) w=(1 $(b)) c >$(d)", "[a][b][d][c]");
}

TEST(commands_are_found_in_every_compound_command)
{
    COMMANDS("(a; { b; }) | ! c", "[a][b][c]");
    COMMANDS("if a; then b; elif c; then d; else e; fi; f", "[a][b][c][d][e][f]");
    COMMANDS("for i in rm $(a); do b; done; until c; do d; done", "[a][b][c][d]");
    COMMANDS("for ((i = 0; i < 2; i++)) do a; done; for i do b; done", "[a][b]");
    COMMANDS("case $(a) in rm) b;; (x|y) c;& *) d\nesac; e", "[a][b][c][d][e]");
    COMMANDS("x $(case a in b) c;; esac); d", "[c][x ?][d]");
    COMMANDS("f() { a; }; function g { b; }; function h () (c)", "[a][b][c]");
    COMMANDS("[[ a < b && $(c) ]] && d; ((e << 2))\nf", "[c][d][f]");
    COMMANDS("echo if then done; iffy", "[echo if then done][iffy]");
}

TEST(a_here_document_is_data_but_for_its_substitutions)
{
    COMMANDS("a <<E; b\nrm x\n$(c)\nE\nd", "[a][b][c][d]");
    COMMANDS("a <<'E' <<-F\n$(rm)\nE\n\tit's\n\tF\nb <<<'rm x'", "[a][b]");
    COMMANDS("a \"$(b <<'E'\nrm ) \" x\nE\n)\"; c", "[b][a ?][c]");
}

TEST(assignments_and_redirections_are_not_words)
{
    struct script script = read_text("A=1 2>&1 B+=2 a C=3 >>~/o <i &>e >&f");
    const struct simple_command *command = &script.commands.items[0];
    const char *all = "";

    COMMANDS("A=1 2>&1 a C=3 >o 4", "[a C=3 4]");
    CU_ASSERT_EQUAL(command->assignments.count, 2);
    VEC_EACH (each, &command->redirections)
        all = arena_printf(unit_arena(), "%s %c%s%s", all, "rwdt"[each->kind], each -> sign,
                           each -> target.value);
    CHECK_TEXT(all, " d2>&1 w>>/home/a/o r<i w&>e w>&f");
}

TEST(commands_are_found_behind_wrappers)
{
    COMMANDS("timeout -k 1 5 nice -n 3 a b", "[timeout -k 1 5 nice -n 3 a b][nice -n 3 a b][a b]");
    COMMANDS("/usr/bin/env -u A B=1 a", "[/usr/bin/env -u A B=1 a][a]");
    COMMANDS("sudo -u x a; xargs -I % b %", "[sudo -u x a][a][xargs -I % b %][b %]");
    COMMANDS("bash -o pipefail -lc 'a|b' c", "[bash -o pipefail -lc a|b c][a][b]");
    COMMANDS("eval 'a;' b; trap c 0", "[eval a; b][a][b][trap c 0][c]");
    COMMANDS("find -exec a {} \\; -ok b +", "[find -exec a {} ; -ok b +][a {}][b]");
    COMMANDS("command -v rm; sh file", "[command -v rm][sh file]");
}

TEST(only_a_variable_that_the_text_leaves_alone_is_expanded)
{
    COMMANDS("a ~ ~/b of=~/c '~' ~root $X ${X}y \"$SPACED\" $SPACED {a,b} $1 $",
             "[a /home/a /home/a/b of=/home/a/c ~ ? one oney a b ? ? ? $]");
    COMMANDS("a $X\\\ny {}'',} {1..2} @{u}", "[a ? ? ? @{u}]");
    COMMANDS("X=2; a $X", "[a ?]");
    COMMANDS("read X; a $X; b ${HOME:=c} ~", "[read X][a ?][b ? ?]");
    CU_ASSERT(read_text("$NONE").commands.items[0].words.items[0].guessed);
    CU_ASSERT(read_text("a*").commands.items[0].words.items[0].wild);
    CU_ASSERT(!read_text("'a*'").commands.items[0].words.items[0].wild);
}

TEST(the_folder_follows_cd_but_not_out_of_a_subshell)
{
    COMMANDS("cd a/../b; (cd /; x $PWD); y $PWD; cd; z $PWD; cd $(q); r $PWD",
             "[cd a/../b][cd /][x /][y /w/b][cd][z /home/a][q][cd ?][r ?]");
    CHECK_TEXT(script_path(unit_arena(), "/a", "../../b//./c/"), "/b/c");
    CHECK_TEXT(script_path(unit_arena(), "/a", ".."), "/");
}

TEST(a_command_is_reached_only_if_no_program_before_it_can_prevent_that)
{
    REACHED("a; b | c && d; e || f", "[a][b][c][e]");
    REACHED("cd x && echo && a && b", "[cd x][echo][a]");
    REACHED("a && b || true && eval 'c && d'", "[a][eval c && d][c]");
    REACHED("if a; then b; fi; for i in $(c); do d; done; f() { e; }; (g)", "[a][c][g]");
    REACHED("a || exit; b", "[a]");
    REACHED("set -e; a; b; c", "[set -e][a]");
    REACHED("! true && a; sudo b", "[true][sudo b]");
}

TEST(only_a_well_formed_chain_of_simple_commands_is_plain)
{
    static const char *const plain[] = {"a", "a b && c | d &", "a;\nb\n", "sh -c '(a)'", "a >b"};
    static const char *const others[] = {"(a)",  "{ a; }", "a $(b)", "a `b`",  "a <(b)",  "! a",
                                         "a &&", "a |",    "; a",    "a ;; b", "a )",     "a 'b",
                                         "a \"", "a >",    "a (b)",  "f() a",  "a $((1))"};

    for (size_t i = 0; i < COUNT_OF(plain); i++)
        CHECK_TEXT(read_text(plain[i]).plain ? plain[i] : "not plain", plain[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        CHECK_TEXT(read_text(others[i]).plain ? "plain" : others[i], others[i]);
}

TEST(endless_nesting_is_given_up_on_and_a_long_flat_text_is_not)
{
    static const char *const deep[] = {"$(", "( ", "${", "eval ", "nice ", "\"$(eval ", "{ ", "(("};
    static const char *const flat[] = {"a;", "a ", "echo \"$X\" >f\n", "'a'", "(a);", "nice a|"};

    for (size_t i = 0; i < COUNT_OF(deep); i++)
        CHECK_TEXT(read_text(unit_repeat(deep[i], 20000)).tangled ? deep[i] : "read", deep[i]);
    for (size_t i = 0; i < COUNT_OF(flat); i++)
        CHECK_TEXT(read_text(unit_repeat(flat[i], 20000)).tangled ? "tangled" : flat[i], flat[i]);
}

#define PICK(seed, array) (array)[(size_t)rand_r(seed) % COUNT_OF(array)]

static const char *in_single_quotes(const char *text)
{
    const char *quoted = "'";

    for (; *text; text++)
        quoted = arena_printf(unit_arena(), *text == '\'' ? "%s'\\%c'" : "%s%c", quoted, *text);
    return arena_printf(unit_arena(), "%s'", quoted);
}

TEST(a_command_is_found_in_any_nest_of_constructs_and_never_when_quoted)
{
    static const char *const frames[][2] = {{"a && ", ""},
                                            {"", " | b"},
                                            {"( ", " )"},
                                            {"{ ", "\n}"},
                                            {"x $( ", " )"},
                                            {"x \"$( ", " )\""},
                                            {"if ", "; then b; fi"},
                                            {"while a; do ", "; done"},
                                            {"case a in b) ", ";; esac"},
                                            {"v=$( ", " )"},
                                            {"a <( ", " )"},
                                            {"a <<E\n'\nE\n", ""},
                                            {"f() { ", "; }"},
                                            {"# it's\n", ""},
                                            {"sh -c ", NULL},
                                            {"eval ", NULL}};
    unsigned seed = 7;

    for (int round = 0; round < 400; round++) {
        const char *text = "needle 1";
        for (int depth = rand_r(&seed) % 5; depth >= 0; depth--) {
            const char *const *frame = PICK(&seed, frames);
            text = arena_printf(unit_arena(), "%s%s%s", frame[0],
                                frame[1] ? text : in_single_quotes(text), frame[1] ? frame[1] : "");
        }
        CHECK_TEXT(strstr(list(text, false), "[needle 1]") ? text : "missed", text);
        CU_ASSERT_EQUAL(
            read_text(arena_printf(unit_arena(), "echo %s", in_single_quotes(text))).commands.count,
            1);
    }
}

TEST(any_jumble_of_syntax_is_read_to_its_end)
{
    static const char *const pieces[] = {
        "a",   " ",    "\n",   "'",     "\"",  "`",     "\\",        "$",   "(",
        ")",   "{",    "}",    "<<",    "<",   ">",     "&",         "|",   ";",
        "#",   "~",    "=",    "$'",    "[[ ", "case ", "in ",       "if ", "fi",
        "do ", "for ", "esac", "eval ", "cd ", "env ",  "function ", "2",   "!"};
    unsigned seed = 11;

    for (int round = 0; round < 5000; round++) {
        const char *text = "";
        for (int count = rand_r(&seed) % 14; count >= 0; count--)
            text = arena_printf(unit_arena(), "%s%s", text, PICK(&seed, pieces));
        CHECK_TEXT(read_text(text).tangled ? "tangled" : text, text);
    }
}
