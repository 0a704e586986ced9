#include "lib/startup/cleaner.h"
#include "tests/unit/unit.h"

#include <string.h>

#define TOKEN "sk-0123456789abcdef"

struct outcome {
    struct cleaner cleaner;
    struct cleaning cleaning;
    const char *followed; /* the paths, with a space after each */
    const char *text;
};

static void follow(void *owner, const char *path, enum startup_format format, bool untrusted)
{
    struct outcome *outcome = owner;
    const char *entry =
        TEXT("%s%s%s ", untrusted ? "?" : "", format == FORMAT_SECRET ? "!" : "", path);

    if (!strstr(outcome->followed, entry))
        outcome->followed = TEXT("%s%s", outcome->followed, entry);
}

static const struct outcome *read_as(enum startup_format format, const char *text)
{
    static const struct policy_mask mask = {.target = "MASKED"};
    static const struct policy policy = {.default_credentials.on = true,
                                         .masked_variables = {(struct policy_mask *)&mask, 1, 1}};
    static const char *entries[] = {"CALLERS_TOKEN=callers-0123456789", "DOTFILES=/dots",
                                    "APP=my_project_test"};
    static const string_list environment = {entries, 3, 3};
    struct outcome *outcome = arena_alloc(unit_arena(), sizeof(*outcome));

    cleaner_start(&outcome->cleaner,
                  (struct expander){unit_arena(), &policy, &environment, .home = "/h"});
    outcome->cleaner.follow = follow;
    outcome->cleaner.owner = outcome;
    outcome->followed = "";
    outcome->cleaning = (struct cleaning){&outcome->cleaner, {"/h/d/rc", false}, .format = format};
    cleaner_read(&outcome->cleaning, text, strlen(text));
    outcome->text = cleaner_finish(&outcome->cleaning);
    return outcome;
}

static const char *clean_as(enum startup_format format, const char *text)
{
    const struct outcome *outcome = read_as(format, text);

    return !outcome->text ? "(same)" : outcome->cleaning.flaw ? "(hidden)" : outcome->text;
}

#define SHELL(text, wanted) CHECK_TEXT(clean_as(FORMAT_SHELL, text), wanted)
#define FISH(text, wanted) CHECK_TEXT(clean_as(FORMAT_FISH, text), wanted)
#define LINES(text, wanted) CHECK_TEXT(clean_as(FORMAT_LINES, text), wanted)
#define JSON(text, wanted) \
    CHECK_TEXT(clean_as(FORMAT_JSON, unit_requote(text)), unit_requote(wanted))
#define FOLLOWS(text, wanted) CHECK_TEXT(read_as(FORMAT_SHELL, text)->followed, wanted)

TEST(a_declaration_keeps_its_names_and_loses_the_secret)
{
    SHELL("export A_KEY=x\n", "export A_KEY\n");
    SHELL("export A=1 A_KEY='x y' B=\"2\" B_KEY=\"x;\\\"y\"z", "export A=1 A_KEY B=\"2\" B_KEY");
    SHELL("declare -rx A_KEY=$'x\\'y'; typeset -x B_KEY+=x", "declare -rx A_KEY; typeset -x B_KEY");
    SHELL("export \"A_KEY=x y\" 'B_KEY'=x", "export \"A_KEY\" 'B_KEY'");
    SHELL("export A=1 \\\n  A_KEY=x\\\ny B=2", "export A=1 \\\n  A_KEY B=2");
    SHELL("export A_KEY=\"one\ntwo\"\nB=1", "export A_KEY\nB=1");
    SHELL("export A_KEY=$(pass show \"a )\" | head -1) B_KEY=`a b`", "export A_KEY B_KEY");
    SHELL("[ -t 0 ] && export A_KEY=x # why", "[ -t 0 ] && export A_KEY # why");
    SHELL("f() { export A_KEY=x; }", "f() { export A_KEY; }");
    SHELL("case $x in a) export A_KEY=x;; (b) export B_KEY=y;; esac",
          "case $x in a) export A_KEY;; (b) export B_KEY;; esac");
    SHELL("sh -c 'export \"A_KEY\"=x DB=pg://me:pw@db/'", "sh -c 'export \"A_KEY\" DB'");
    SHELL("((export A_KEY=/Ab3/cD) ); A=1; export A='Server=db;Password=x'",
          "((export A_KEY) ); A=1; export A");
    SHELL("export MASKED=x DB=pg://me:pw@db/ DEV=pg://me:pw@localhost/",
          "export MASKED DB DEV=pg://me:pw@localhost/");
}

TEST(any_other_assignment_becomes_one_that_means_nothing)
{
    SHELL("A_KEY=x; export A_KEY", "__=; export A_KEY");
    SHELL("if a; then\n  api_key=$(b)\nfi\nexport api_key",
          "if a; then\n  __=\nfi\nexport api_key");
    SHELL("set -a\ndb_password=x\nset +a\nhave_pat=0", "set -a\n__=\nset +a\nhave_pat=0");
    SHELL("tmux setenv -g A_KEY x", "true");
    SHELL("A=1 A_KEY=x run", "A=1 __= run");
    SHELL("env 'npm_config_//h/:_authToken=x y' npm", "env '__=' npm");
    SHELL(": ${A_KEY:=x} \"${B_KEY:-" TOKEN "}\"", ": ${A_KEY:-} \"${B_KEY:-}\"");
    SHELL("read -r A_KEY <<<x; printf -v B_KEY %s y; setenv C_KEY z", "true; true; true");
}

TEST(an_assignment_within_a_string_or_comment_goes_too)
{
    SHELL("alias a='A_KEY=\"x y\" run'", "alias a='__= run'");
    SHELL("alias a='A_KEY='\\''x y'\\'' run'", "alias a='__='''' run'");
    SHELL("eval \"export A_KEY=\\\"x y\\\" B=$B\"", "eval \"export A_KEY B=$B\"");
    SHELL("alias a='docker run -e A_KEY=x b'", "alias a='docker run -e __= b'");
    SHELL(". /dev/stdin <<'E'\nit's\nexport A_KEY=x\nE\nB=1",
          ". /dev/stdin <<'E'\nit's\nexport A_KEY\nE\nB=1");
    SHELL("# don't\n#export A_KEY='x y'\n## B_KEY=x\n", "# don't\n#export A_KEY\n## __=\n");
    SHELL("A=1 # it's A_KEY=x\n# B_KEY = y\nB=2", "A=1 # it's __=\n# true\nB=2");
    SHELL("# export A_KEY=\"one\n# two\"\nB=1", "# export A_KEY\nB=1");
}

TEST(a_copy_of_a_removed_value_goes_wherever_it_stands)
{
    SHELL("mine=" TOKEN "\nexport A_KEY=$mine", "mine=removed\nexport A_KEY");
    SHELL("# was callers-0123456789", "# was removed");
    SHELL("export A_KEY=my_project_test APP=my_project_test", "export A_KEY APP=my_project_test");
    SHELL("export DB_PASSWORD=test DB_NAME=test", "export DB_PASSWORD DB_NAME=test");
}

TEST(a_registrys_url_in_a_file_loses_only_its_login)
{
    SHELL("export PIP_INDEX_URL=\"https://me:pw@h/simple\"",
          "export PIP_INDEX_URL=\"https://h/simple\"");
    LINES("GOPROXY=https://me:pw@h\n", "GOPROXY=https://h\n");
    JSON("{'env': {'GOPROXY': 'https:\\/\\/me:pw@h'}}", "{'env': {'GOPROXY': 'https:\\/\\/h'}}");
}

TEST(a_script_that_only_speaks_of_secrets_is_left_alone)
{
    SHELL("f() {\n  local key=$1 token=\"$2\"\n  pass=first KEY=up\n  TOKEN=$(a)\n}", "(same)");
    SHELL("alias pass=gopass show_token='echo $A_TOKEN'", "(same)");
    SHELL("grep 'A_KEY=' f | sed 's/A_KEY=.*//'; printf 'A_KEY=%s' \"A_KEY=$A_KEY\"", "(same)");
    SHELL("echo \"${A_KEY:-not set} ${A_KEY:-unset}\"; export A_KEY= B_KEY=\"\" C_KEY", "(same)");
    SHELL("export A_KEY=\"${A_KEY:-}\" B_KEY=$MASKED SSH_KEY=$HOME/.ssh/id", "(same)");
    SHELL("H=localhost\nexport DB=pg://me:pw@$H/", "(same)");
    SHELL("for ((N_PASS=0; N_PASS<2;)); do a=$((N_KEY=3)); ((N_KEY = 1)); done; let N_KEYS=4",
          "(same)");
    SHELL("export SSH_KEY=/home/ann/key; read -r A_TOKEN </dev/tty", "(same)");
    SHELL("echo 'never closed", "(same)");
}

TEST(odd_syntax_does_not_put_the_reading_out_of_step)
{
    const char *texts[] = {"a=$(case $b in c) d;; esac)",
                           "echo \"${a:-don't}\" ${#b} $# a#b",
                           "echo \"${a/'\"'/b}\"",
                           "echo $((1 << 2)); ((a << b))",
                           "cat <<-E\n\t\"\n\tE",
                           "[[ a == (#i)b ]]",
                           "echo \"$(echo \")\")\" `echo \\``"};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        SHELL(TEXT("%s\nexport A_KEY=x\n", texts[i]), TEXT("%s\nexport A_KEY\n", texts[i]));
}

TEST(a_file_from_windows_is_cleaned_like_any_other)
{
    SHELL("\xef\xbb\xbf"
          "export A_KEY=x\r\nB_KEY=\"y\"\r\nA=1\r\n",
          "export A_KEY\n__=\nA=1\r\n");
    LINES("A_KEY=x\r\nA=1\r\n", "\nA=1\r\n");
    CHECK_TEXT(read_as(FORMAT_SHELL, "MASKED=x\r\n")->cleaning.given.items[0], "MASKED=x");
}

TEST(a_file_with_a_secret_that_cannot_be_understood_is_hidden)
{
    SHELL("export A_KEY='x\nB=1\n", "(hidden)");
    SHELL("echo \"a\nexport A_KEY=x\n", "(hidden)");
    SHELL(unit_repeat("$(", 100), "(hidden)");
    SHELL(TEXT("%sa=b%s", unit_repeat("eval \"$(", 30), unit_repeat(")\"", 30)), "(hidden)");
    JSON("{'env': {'A_KEY': 'x", "(hidden)");
}

TEST(fish_loses_the_command_that_sets_a_secret)
{
    FISH("set -gx A_KEY 'x\\' y'; set -x A 1", "true; set -x A 1");
    FISH("if a\n  set --export A_KEY (b c)\nend\n# set -Ux B_KEY y", "if a\n  true\nend\n# true");
    FISH("export A_KEY=x B=1", "export __= B=1");
    FISH("SETUVAR --export A_KEY:x\\x2dy\nSETUVAR a:b\n", "\nSETUVAR a:b\n");
    FISH("# a=`b`\necho 'c=`d`' e=\\", "(same)");
    FISH("set -q A_KEY B; set -e A_KEY B; set -l token (commandline -t)", "(same)");
}

TEST(a_file_of_one_variable_a_line_loses_the_line)
{
    LINES("A=it's\nA_KEY=x y's\nB=2", "A=it's\n\nB=2");
    LINES("export A_KEY=\"x\"\n#B_KEY = y\n", "\n\n");
    LINES("A_KEY DEFAULT=x OVERRIDE=y\nA DEFAULT=1\n", "\nA DEFAULT=1\n");
    LINES("A_KEY=x\\\ny\nB_KEY=\"x\ny\"\nA=1", "\n\nA=1");
    LINES("A=1 A_KEY=x\n", "A=1 __=\n");
}

TEST(settings_lose_a_member_of_env_and_stay_json)
{
    JSON("{'env': {'A_KEY': 'x'}}", "{'env': {}}");
    JSON("{'env':{'A_KEY':'x\\'','A':'1,}','B_KEY':12,'C_KEY':'y'},'b':1}",
         "{'env':{'A':'1,}'},'b':1}");
    JSON("{'env':{'A_KEY':'x','A_\\u004bEY':'y','A':'1'}}", "{'env':{'A':'1'}}");
    JSON("{'env':{'A':[1,{}],'B':{'c':'}'},'A_KEY':'x'}}", "{'env':{'A':[1,{}],'B':{'c':'}'}}}");
    JSON("{'allow':['Bash(A_KEY=\\'x y\\' run)']}", "{'allow':['Bash(__= run)']}");
    JSON("{'A_KEY':'x','deny':['Bash(A_KEY=* run)'],'env':{'A':'1','B_KEY':null}}", "(same)");
}

TEST(the_files_that_a_script_reads_are_followed)
{
    FOLLOWS("[ -f ~/a ] && . ~/a; \\. \"$HOME/b\" c; source d", "/h/a /h/b /h/d ");
    FOLLOWS("for f in ~/.{a,b} ~/c/*; do . \"$f\"; done; for f in /e; do . $f; done",
            "/h/c/* /h/.a /h/.b /e ");
    FOLLOWS("D=${D:-~/x}; . $D/a; . $DOTFILES/b; . $XDG_CONFIG_HOME/c",
            "/h/x/a /dots/b /h/.config/c ");
    FOLLOWS(". \"$(dirname \"$0\")/a\"; . ${BASH_SOURCE%/*}/b; . ${0:A:h}/c",
            "/h/d/a /h/d/b /h/d/c ");
    FOLLOWS("for f (~/z/*.zsh(N)); do source $f; done", "/h/z/*.zsh ");
    FOLLOWS("all=(\"/a\" /b); for f in \"${all[@]}\"; do . $f; done", "/a /b ");
    FOLLOWS("for f in $(find ~/a -type f | sort); do . $f; done", "/h/a ");
    FOLLOWS("use() { local f=$1; . \"$f\"; }\nuse ~/a", "/h/a ");
    FOLLOWS("export $(grep -v '^#' ~/a | xargs); eval \"$(cat /b)\"; . <(cat /c)", "/h/a /b /c ");
    FOLLOWS("cd /a; cd /b && . c", "/h/c /b/c ");
    FOLLOWS("alias a='. ~/a'; . ~/.rc.$(hostname)", "/h/a /h/.rc.* ");
    FOLLOWS("export A_KEY=$(cat ~/a) B_KEY=\"$(<\"$HOME/b\")\" C=$(cat ~/c)", "!/h/a !/h/b ");
    FOLLOWS("eval \"$(< ~/a)\" \"$(~/bin/tool)\"; export $(grep '.*=' ~/b)", "/h/a /h/b ");
    FOLLOWS("# . ~/a=\nfind . ~/b; . $X/c; . ~/$X; eval \"$(tool init)\"; cat ~/d", "");
}
