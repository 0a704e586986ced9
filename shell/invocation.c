#include "shell/invocation.h"

#include "lib/base/path.h"

#include <string.h>

const char invocation_help[] =
    "usage: sbxsh [OPTION]... [BASH ARGUMENT]...\n"
    "Runs bash in a sandbox. These options go before any of bash's own:\n"
    "\n"
    "  --settings FILE|JSON  add to the policy from " POLICY_FOLDER "\n"
    "  --workspace DIR       the writable folder (default: $SBXSH_WORKSPACE, else the current "
    "one)\n"
    "  --add-dir DIR         make another folder writable\n"
    "  --allow-host HOST     allow a host, written as in network.allowedDomains\n"
    "  --help, --version\n"
    "\n"
    "Exits as the command did; 125 if sbxsh failed, 126 if policy refused the command.\n";

/* Takes "--NAME VALUE" or "--NAME=VALUE" off the front. A missing value reads as "". */
static const char *take_value(char ***rest, const char *flag)
{
    const char *word = **rest;
    size_t length = strlen(flag);

    if (strncmp(word, flag, length) != 0 || (word[length] && word[length] != '='))
        return NULL;
    ++*rest;
    if (word[length])
        return word + length + 1;
    return **rest ? *(*rest)++ : "";
}

static bool take_switch(char ***rest, const char *flag)
{
    if (strcmp(**rest, flag) != 0)
        return false;
    ++*rest;
    return true;
}

/* No file of these scopes is read, so there is none to leave out. */
static bool check_setting_sources(struct arena *arena, const char *list, struct error *err)
{
    char *rest = arena_strdup(arena, list);

    for (const char *name; (name = strsep(&rest, ","));)
        if (name[0] && strcmp(name, "user") != 0 && strcmp(name, "project") != 0 &&
            strcmp(name, "local") != 0)
            return error_set(err, "--setting-sources takes user, project and local, not \"%s\"",
                             name);
    return true;
}

/* Takes one flag of ours off the front, if there is one. */
static bool take_flag(struct invocation *call, struct arena *arena, char ***rest, struct error *err)
{
    const char *word = **rest;
    const char *value;

    if ((value = take_value(rest, "--settings")))
        VEC_PUSH(arena, &call->sources.settings, value);
    else if ((value = take_value(rest, "--add-dir")))
        VEC_PUSH(arena, &call->sources.added_dirs, value);
    else if ((value = take_value(rest, "--allow-host")))
        VEC_PUSH(arena, &call->sources.allowed_hosts, value);
    else if ((value = take_value(rest, "--workspace")))
        call->workspace = value;
    else if ((value = take_value(rest, "--setting-sources")))
        return check_setting_sources(arena, value, err);
    else if (take_switch(rest, "--unsandboxed"))
        call->unsandboxed = true;
    else
        (void)take_switch(rest, "--isolated"); /* every command is */
    return !value || value[0] || error_set(err, "%s needs a value; see sbxsh --help", word);
}

/* bash's first operand is a script, unless -c or -s says otherwise. */
static const char *find_script(char **rest)
{
    for (; *rest && ((*rest)[0] == '-' || (*rest)[0] == '+'); rest++) {
        const char *word = *rest;
        size_t values = !strcmp(word, "--rcfile") || !strcmp(word, "--init-file");
        if (!strcmp(word, "-") || !strcmp(word, "--"))
            return rest[1];
        for (const char *letter = word + 1; word[1] != '-' && *letter; letter++) {
            if (*letter == 'c' || *letter == 's')
                return NULL;
            values += *letter == 'o' || *letter == 'O';
        }
        for (; values && rest[1]; values--)
            rest++;
    }
    return *rest;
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
    call->arguments = rest;
    call->script = find_script(rest);
    return true;
}

char **invocation_argv(const struct invocation *call, struct arena *arena, const char *shell)
{
    VEC(char *) argv = {0};

    VEC_PUSH(arena, &argv, arena_printf(arena, "%s%s", call->login ? "-" : "", path_name(shell)));
    for (char **argument = call->arguments; *argument; argument++)
        VEC_PUSH(arena, &argv, *argument);
    VEC_PUSH(arena, &argv, NULL);
    return argv.items;
}
