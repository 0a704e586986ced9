#include "lib/command/invocation.h"

#include "lib/base/path.h"
#include "lib/command/plain_command.h"
#include "lib/daemon/forwarding.h"
#include "lib/policy/flags.h"

#include <string.h>

const char invocation_help[] =
    "usage: sbxsh [OPTION]... [BASH ARGUMENT]...\n"
    "Runs bash in a sandbox. These options go before any of bash's own:\n"
    "\n"
    "  --settings FILE|JSON    add to the policy from " POLICY_FOLDER "\n"
    "  --workspace DIR         the writable folder (default: $SBXSH_WORKSPACE, else this one)\n"
    "  --add-dir DIR           make another folder writable\n"
    "  --allow-host HOST       allow a host, written as in network.allowedDomains\n"
    "  --isolated              run in a session of its own, which ends with the command\n"
    "  --setting-sources LIST  read only these of the user, project and local settings\n"
    "  --unsandboxed           run -c COMMAND with no sandbox, once someone approves\n"
    "  --help, --version\n"
    "\n"
    "Exits as the command did; 125 if sbxsh failed, 126 if policy refused the command.\n";

/* No shell runs this, but the audit log shows it. */
static const char *const holding[] = {"-c", ": network.sshForwarding", NULL};

static bool take_switch(char ***rest, const char *flag)
{
    if (strcmp(**rest, flag) != 0)
        return false;
    ++*rest;
    return true;
}

/* Takes one flag of ours off the front, if there is one. */
static bool take_flag(struct invocation *call, struct arena *arena, char ***rest, struct error *err)
{
    if (take_switch(rest, "--from-sshd"))
        call->from_sshd = true;
    else if (take_switch(rest, "--unsandboxed"))
        call->unsandboxed = true;
    else if (take_switch(rest, "--isolated"))
        call->isolated = true;
    else
        return policy_take_flag(&call->sources, arena, rest, err);
    return true;
}

/* bash's first operand is a script, unless -c or -s says otherwise. */
static void find_operand(struct invocation *call)
{
    char **rest = call->arguments;
    bool reads_stdin = false;

    for (size_t words; *rest && (words = words_long_option(*rest));)
        rest += rest[1] ? words : 1;
    for (; *rest && ((*rest)[0] == '-' || (*rest)[0] == '+'); rest++) {
        const char *word = *rest;
        size_t values = !strcmp(word, "--rcfile") || !strcmp(word, "--init-file");
        if (!strcmp(word, "-") || !strcmp(word, "--")) {
            rest++;
            break;
        }
        for (const char *letter = word + 1; word[1] != '-' && *letter; letter++) {
            call->has_command |= *letter == 'c';
            reads_stdin |= *letter == 's';
            values += *letter == 'o' || *letter == 'O';
        }
        for (; values && rest[1]; values--)
            rest++;
    }
    call->command = call->has_command ? *rest : NULL;
    call->script = call->has_command || reads_stdin ? NULL : *rest;
}

bool invocation_parse(struct invocation *call, struct arena *arena, char **argv, struct error *err)
{
    char **rest = argv[0] ? argv + 1 : argv;

    *call = (struct invocation){.sources = {.managed_folder = POLICY_FOLDER},
                                .login = argv[0] && argv[0][0] == '-'};
    for (char **before = NULL; *rest && rest != before;) {
        before = rest;
        if (!take_flag(call, arena, &rest, err))
            return false;
        call->has_flags |= rest != before;
    }
    /* A program that knows us as bash expects bash's answers. */
    if (*rest && strcmp(basename(argv[0]), "bash") != 0) {
        if (!strcmp(*rest, "--help"))
            call->request = REQUEST_HELP;
        if (!strcmp(*rest, "--version"))
            call->request = REQUEST_VERSION;
    }
    call->holds = *rest && !strcmp(*rest, FORWARDING_FLAG) && !rest[1];
    call->arguments = call->holds ? (char **)holding : rest;
    find_operand(call);
    return true;
}

void invocation_take_name(struct invocation *call, const char *name, const char *program)
{
    const char *base = name ? basename(name + (name[0] == '-')) : "sbxsh";

    if (strcmp(base, "sbxsh") != 0 && strcmp(base, basename(program ?: "")) != 0)
        call->name = name;
}

string_list invocation_argv(const struct invocation *call, struct arena *arena, const char *shell)
{
    string_list argv = {0};

    VEC_PUSH(arena, &argv,
             call->name ?: arena_printf(arena, "%s%s", call->login ? "-" : "", path_name(shell)));
    for (char **argument = call->arguments; *argument; argument++)
        VEC_PUSH(arena, &argv, *argument);
    return argv;
}

const char *invocation_sole_command(const struct invocation *call)
{
    char **words = call->arguments;

    return words[0] && !strcmp(words[0], "-c") && words[1] && !words[2] ? words[1] : NULL;
}

const char *invocation_text(const struct invocation *call, struct arena *arena, const char *shell)
{
    struct invocation unnamed = *call;
    string_list quoted = {0};

    if (invocation_sole_command(call))
        return invocation_sole_command(call);
    /* The text is for logs and approvers, who must see which program runs. */
    unnamed.name = NULL;
    string_list argv = invocation_argv(&unnamed, arena, shell);
    VEC_EACH (argument, &argv)
        VEC_PUSH(arena, &quoted, words_quote(arena, *argument));
    return words_join(arena, &quoted);
}
