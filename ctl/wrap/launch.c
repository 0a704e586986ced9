#include "ctl/wrap/launch.h"

#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/command/plain_command.h"
#include "lib/command/script.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The arguments of these are no programs. */
#define INERT_PROGRAMS "cd pushd echo printf"
#define VARIABLE_BUILTINS "export unset declare typeset"

/* These hand a command to a server, another account or another machine, without our variables. */
#define FORWARDERS                                                                   \
    "tmux screen zellij byobu systemd-run at batch sudo doas su runuser pkexec ssh " \
    "docker podman flatpak-spawn"

/* These tell sbxsh where the user's policy is. */
static const char *const policy_variables[] = {
    "HOME",
    "XDG_CONFIG_HOME",
    "CLAUDE_CONFIG_DIR",
    "COPILOT_HOME",
};

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static bool is_shell_string(const string_list *words, size_t at)
{
    if (!at || !matches("-*([a-z])c", words->items[at - 1]))
        return false;
    while (at--)
        if (matches("?(ba|da|z|k|fi)sh", basename(words->items[at])))
            return true;
    return false;
}

static string_list texts_of(struct arena *arena, const struct word *words, size_t count)
{
    string_list texts = {0};

    for (size_t i = 0; i < count; i++)
        VEC_PUSH(arena, &texts,
                 words[i].value && !words[i].guessed ? words[i].value : words[i].text);
    return texts;
}

static bool is_tail_of(const word_list *tail, const word_list *whole)
{
    return tail->count && whole->count && tail->items + tail->count == whole->items + whole->count;
}

static bool read_steps(struct launch *launch, const char *code, const char *folder, bool is_argv)
{
    struct arena *arena = launch->arena;
    string_list variables = {0};
    struct script script;

    if (getenv("HOME"))
        variables_set(&variables, arena, "HOME", getenv("HOME"));
    script_read(&script, arena, code, folder, &variables);
    VEC_EACH (command, &script.commands) {
        const word_list *words = &command->words;
        bool passes_on = command + 1 < script.commands.items + script.commands.count &&
                         is_tail_of(&command[1].words, words);
        struct launch_step step = {
            .assignments = texts_of(arena, command->assignments.items, command->assignments.count),
            .words = texts_of(arena, words->items,
                              words->count - (passes_on ? command[1].words.count : 0)),
            .folder = command->folder ? command->folder : folder,
            .passes_on = passes_on,
            .ends_argv = is_argv && is_tail_of(words, &script.commands.items[0].words),
        };
        if (!script_is_one_of(script_program(command), INERT_PROGRAMS))
            VEC_PUSH(arena, &launch->steps, step);
        /* script_read does not look for a shell behind a launcher that it does not know. */
        for (size_t i = 0; !command->wraps && i < step.words.count; i++)
            if (is_shell_string(&step.words, i) &&
                !read_steps(launch, step.words.items[i], step.folder, false))
                return false;
    }
    return !script.tangled;
}

static const char *quote_all(struct arena *arena, const char **words, size_t count)
{
    string_list quoted = {0};

    for (size_t i = 0; i < count; i++)
        VEC_PUSH(arena, &quoted, words_quote(arena, words[i]));
    return words_join(arena, &quoted);
}

bool launch_read(struct launch *launch, struct error *err)
{
    return read_steps(launch, quote_all(launch->arena, launch->argv.items, launch->argv.count),
                      launch->folder, true) ||
           error_set(err, "the command line is nested too deeply to tell what it starts");
}

/* Takes in codex.js, and the names of downloads such as codex-x86_64-unknown-linux-musl. */
static bool is_program(struct arena *arena, const struct harness *harness, const char *word)
{
    return matches(arena_printf(arena, "%s?(.js|.exe|-x86_64-*|-aarch64-*)", harness->program),
                   basename(word));
}

/* Another program may install or read the package that it is given. */
static bool runs_package(const string_list *words)
{
    const char *program = basename(words->items[0]);

    return script_is_one_of(program, "npx bunx pnpx node") ||
           (script_is_one_of(program, "npm pnpm yarn bun") &&
            script_is_one_of(words->items[1], "exec dlx x"));
}

static bool is_package(struct arena *arena, const struct harness *harness, const char *word)
{
    return matches(arena_printf(arena, "?(*[/:])%s?([@/]*)", harness->package), word);
}

struct mention launch_find(const struct launch *launch, const struct launch_step *step,
                           const struct harness *harness)
{
    const char **words = step->words.items;
    size_t count = step->words.count;

    for (size_t i = 0; i < count; i++) {
        /* After npx's -p, the package is only installed, and a later word names the program. */
        if (matches("--package=*", words[i]) || (i > 0 && matches("@(-p|--package)", words[i - 1])))
            continue;
        if (is_shell_string(&step->words, i))
            continue;
        bool package = is_package(launch->arena, harness, words[i]);
        if (!package && !is_program(launch->arena, harness, words[i]))
            continue;
        /* A bare name after another program may as well be a value of that program's options. */
        bool certain = i == 0 || (package && runs_package(&step->words));
        size_t next = i + 1;
        if (i > 0 && next < count && !strcmp(words[next], "--"))
            next++; /* the launcher's own, as in "npm exec PACKAGE -- ARGUMENT" */
        return (struct mention){.step = step,
                                .found = true,
                                .arguments = {.items = words + next, .count = count - next},
                                .start = certain ? next : 0};
    }
    return (struct mention){.step = step, .arguments = {.items = words + 1, .count = count - 1}};
}

size_t launch_position(const struct launch *launch, const struct mention *mention)
{
    return mention->start && mention->step->ends_argv
               ? launch->argv.count - mention->arguments.count
               : 0;
}

const char *launch_ask(const struct launch *launch, const struct harness *harness,
                       const struct mention *mention, const char *arguments, const char *lead)
{
    struct arena *arena = launch->arena;
    const char *program = mention->start
                              ? quote_all(arena, mention->step->words.items, mention->start)
                              : harness->program;
    const char *command = arena_printf(arena, "%s %s </dev/null 2>/dev/null", program, arguments);
    /* NOLINTNEXTLINE(cert-env33-c): the words are quoted, and are the caller's own command. */
    FILE *output = popen(command, "re");
    const char *answer = NULL;
    char line[256];

    if (!output)
        return NULL;
    while (fgets(line, sizeof(line), output))
        if (!answer && !strncmp(line, lead, strlen(lead)))
            answer = arena_strdup(arena, line + strlen(lead));
    pclose(output);
    return answer;
}

const char **launch_option(const string_list *arguments, const char *option)
{
    size_t length = strlen(option);
    const char **found = NULL;

    VEC_EACH (word, arguments) {
        if (!strcmp(*word, "--"))
            break;
        if (!strncmp(*word, option, length) && (!(*word)[length] || (*word)[length] == '='))
            found = word;
    }
    return found;
}

const char *launch_value(const string_list *arguments, const char *option)
{
    const char **word = launch_option(arguments, option);

    if (!word)
        return NULL;
    if (strchr(*word, '='))
        return strchr(*word, '=') + 1;
    return word + 1 < arguments->items + arguments->count ? word[1] : "";
}

bool launch_subcommand(const struct harness *harness, const string_list *arguments,
                       const char *name)
{
    const char *option = NULL; /* whose value the next word may be */

    VEC_EACH (word, arguments) {
        if (!strcmp(*word, "--"))
            break;
        if ((*word)[0] == '-') {
            option = strchr(*word, '=') ? NULL : *word;
        } else if (!option) {
            return !strcmp(*word, name);
        } else if (!script_is_one_of(option, harness->listing)) {
            if (!strcmp(*word, name) && !script_is_one_of(option, harness->valued))
                return true;
            option = NULL;
        }
    }
    return false;
}

static bool check_detours(const struct harness *harness, const string_list *arguments,
                          struct error *err)
{
    for (const struct detour *detour = harness->detours; detour->word; detour++)
        if (detour->word[0] == '-' ? launch_option(arguments, detour->word) != NULL
                                   : launch_subcommand(harness, arguments, detour->word))
            return error_set(err, "cannot confine %s with %s: its commands would run %s",
                             harness->title, detour->word, detour->why);
    return true;
}

bool launch_undone_by(const struct launch *launch, const char *name, const char *value)
{
    const char *ours = variables_get(&launch->variables, name);

    for (size_t i = 0; i < COUNT_OF(policy_variables); i++)
        if (!strcmp(name, policy_variables[i]))
            ours = getenv(name) ? getenv(name) : "";
    if (!strcmp(name, "CLAUDE_CODE_SHELL_PREFIX") && !strcmp(value, "sbxsh"))
        return false;
    return ours && strcmp(ours, value) != 0;
}

/* `word` sets a variable, or names one as env's -u and the shell's unset do. */
static bool changes_variable(const struct launch *launch, const char *word)
{
    if (matches("@(-u|--unset=)?*", word))
        word += word[1] == 'u' ? strlen("-u") : strlen("--unset=");
    size_t length = strcspn(word, "=");
    return launch_undone_by(launch, arena_strndup(launch->arena, word, length),
                            word[length] ? word + length + 1 : "");
}

static bool refuse_launcher(const char *word, struct error *err)
{
    return error_set(err,
                     "\"%s\" would start the harness without the variables that confine it; put "
                     "that part before sbxctl wrap",
                     word);
}

bool launch_check_launcher(const struct launch *launch, const struct launch_step *step,
                           size_t count, struct error *err)
{
    const char *clearing = NULL; /* the options with which the program drops all variables */

    VEC_EACH (assignment, &step->assignments)
        if (changes_variable(launch, *assignment))
            return refuse_launcher(*assignment, err);
    if (count && script_is_one_of(step->words.items[0], VARIABLE_BUILTINS))
        count = step->words.count;
    for (size_t i = 0; i < count; i++) {
        const char *word = step->words.items[i];
        bool may_run = i == 0 || !step->passes_on;
        if ((may_run && script_is_one_of(basename(word), FORWARDERS)) ||
            changes_variable(launch, word) || (clearing && matches(clearing, word)))
            return refuse_launcher(word, err);
        if (!strcmp(basename(word), "env"))
            clearing = "@(-|-*([v0])i*|--ignore-environment)";
        else if (!strcmp(word, "exec") && i == 0)
            clearing = "-*(l)c*";
    }
    return true;
}

bool launch_check(const struct launch *launch, const struct harness *harness,
                  const struct mention *mention, struct error *err)
{
    const struct launch_step *step = mention->step;

    /* Another program may have a harmless option or subcommand of a detour's name. */
    return launch_check_launcher(launch, step, step->words.count - mention->arguments.count, err) &&
           (!mention->found || check_detours(harness, &mention->arguments, err));
}

const char *launch_home(const struct launch *launch, const char *variable, const char *usual)
{
    const char *moved = getenv(variable);
    const char *home = getenv("HOME");

    if (moved && moved[0])
        return path_join(launch->arena, launch->folder, moved);
    if (!home || !home[0])
        return NULL;
    return usual ? path_join(launch->arena, home, usual) : home;
}
