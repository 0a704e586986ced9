#include "tests/unit/unit.h"

#include "lib/command/invocation.h"
#include "shell/client/remote.h"

static struct invocation parsed(char **argv)
{
    struct invocation call;
    struct error err;

    CU_ASSERT(invocation_parse(&call, unit_arena(), argv, &err));
    return call;
}

#define PARSED(...) parsed((char *[]){__VA_ARGS__, NULL})

TEST(our_flags_end_at_the_first_of_bashs)
{
    char *argv[] = {"-sbxsh", "--workspace=w", "--add-dir", "-c", "-c", "--settings", NULL};
    struct invocation call = parsed(argv);

    CHECK_TEXT(call.sources.workspace, "w");
    CU_ASSERT(call.sources.added_dirs.count == 1 && call.sources.settings.count == 0);
    string_list made = invocation_argv(&call, unit_arena(), "/bin/bash");
    const char **inner = made.items;
    CHECK_TEXT(inner[0], "-bash");
    CU_ASSERT(inner[1] == argv[4] && inner[2] == argv[5] && made.count == 3);
}

TEST(the_script_is_the_first_operand_unless_a_command_is_given)
{
    CHECK_TEXT(PARSED("sbxsh", "-eo", "pipefail", "+O", "extglob", "run", "-c").script, "run");
    CHECK_TEXT(PARSED("sbxsh", "--rcfile", "rc", "--norc", "--", "-run").script, "-run");
    CU_ASSERT(PARSED("sbxsh", "-lc", "true").script == NULL);
    CU_ASSERT(PARSED("sbxsh", "-s", "argument").script == NULL);
    CU_ASSERT(PARSED("sbxsh", "-o").script == NULL);
}

TEST(bashs_long_options_may_have_one_dash_ahead_of_its_others)
{
    CHECK_TEXT(PARSED("sbxsh", "-login", "-noprofile", "--posix", "-c", "a", "b").command, "a");
    CHECK_TEXT(PARSED("sbxsh", "-rcfile", "-c", "-norc", "run").script, "run");
    CHECK_TEXT(PARSED("sbxsh", "-e", "-norc", "errexit", "a").command, "a");
    CU_ASSERT(PARSED("sbxsh", "-init-file").script == NULL);
}

TEST(under_the_name_bash_the_version_is_bashs)
{
    CU_ASSERT(PARSED("/usr/bin/sbxsh", "--version").request == REQUEST_VERSION);
    CU_ASSERT(PARSED("/usr/libexec/sbxsh/bash", "--version").request == REQUEST_RUN);
}

TEST(an_empty_argv_runs_the_plain_shell)
{
    char *argv[] = {NULL};

    CU_ASSERT(parsed(argv).arguments[0] == NULL);
}

/* What is left of a call whose client, if it comes from sshd, asks for "true". */
static struct invocation unwrapped(struct invocation call)
{
    struct caller caller = {.self = "/usr/bin/sbxsh"};
    struct error err;

    VEC_PUSH(unit_arena(), &caller.environment, "SSH_ORIGINAL_COMMAND=true");
    CU_ASSERT(remote_unwrap(&call, &caller, unit_arena(), &err));
    CHECK_TEXT(call.command, "true");
    return call;
}

TEST(a_command_string_can_ask_for_isolation_but_not_drop_it)
{
    CU_ASSERT(!unwrapped(PARSED("sbxsh", "-c", "sbxsh -c true")).isolated);
    CU_ASSERT(unwrapped(PARSED("sbxsh", "-c", "sbxsh --isolated -c true")).isolated);
    CU_ASSERT(unwrapped(PARSED("sbxsh", "--isolated", "-c", "sbxsh -c true")).isolated);
    CU_ASSERT(unwrapped(PARSED("sbxsh", "--isolated", "--from-sshd")).isolated);
}
