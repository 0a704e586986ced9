/*
 * sbxctl learn: prints the policy that would allow what was refused.
 *
 * To trace a command it starts sbxsh, and in that itself, with --trace. That one gives the command
 * stdout for all its output, so stderr carries just its findings and the notes of sbxsh.
 */
#include "ctl/command.h"
#include "ctl/learn/records.h"
#include "ctl/learn/trace.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/command/plain_command.h"
#include "lib/explain/journal.h"
#include "lib/fs/resolve.h"
#include "lib/host/host_rules.h"
#include "lib/plan/inside.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACE_FLAG "--trace"
#define FINDING "attempt " /* the access as a digit, then the path */
#define NOTE "sbxsh: "

static bool trace_here(attempt_list *attempts, struct arena *arena, const char *command, int output,
                       struct error *err)
{
    const char *shell = inside_shell(arena);

    if (!shell)
        return error_refuse(err, "a command is traced only in a sandbox, and here is none");
    return trace_run(attempts, arena, (char *[]){(char *)shell, "-c", (char *)command, NULL},
                     output, err);
}

static int report_findings(struct arena *arena, const char *command)
{
    attempt_list attempts = {0};
    struct error err;

    if (!trace_here(&attempts, arena, command, STDOUT_FILENO, &err))
        return error_report(&err);
    VEC_EACH (attempt, &attempts)
        if (!strchr(attempt->path, '\n'))
            fprintf(stderr, FINDING "%d%s\n", attempt->access, attempt->path);
    return EXIT_SUCCESS;
}

static void learn_attempt(struct suggestions *suggestions, const struct context *context,
                          const struct attempt *attempt)
{
    struct arena scratch = {0};
    struct refusal refusal;

    /* From inside, a hidden file cannot be told from the many absent ones that programs try. */
    if (refusal_find(&refusal, &scratch, &context->plan, attempt,
                     context->inside ? VANTAGE_INSIDE : VANTAGE_HOST) &&
        !(context->inside && refusal.access == ACCESS_READ && refusal.grant))
        suggestions_add_file(suggestions, &refusal);
    arena_free(&scratch);
}

static void learn_line(struct suggestions *suggestions, const struct context *context,
                       const char *line)
{
    struct host_target target;

    if (!strncmp(line, FINDING, strlen(FINDING))) {
        const char *finding = line + strlen(FINDING);
        unsigned access = (unsigned)(finding[0] - '0');
        if (access < ACCESS_KINDS && finding[1] == '/')
            learn_attempt(suggestions, context, &(struct attempt){access, finding + 1, false});
        return;
    }
    const char *rule = strncmp(line, NOTE, strlen(NOTE))
                           ? NULL
                           : journal_parse_notice(&target, line + strlen(NOTE));
    if (rule)
        suggestions_add_host(suggestions, &target, rule);
    fprintf(stderr, "%s\n", text_escape(suggestions->arena, line));
}

/* Returns the read end of its stderr, or NULL. `flags` go up to "--". */
static FILE *start_shell(pid_t *pid, struct arena *arena, char **flags, const char *command)
{
    char *self = realpath("/proc/self/exe", NULL);
    posix_spawn_file_actions_t actions;
    string_list argv = {0};
    int ends[2];

    if (!self)
        return NULL;
    VEC_PUSH(arena, &argv, path_join(arena, path_parent(arena, self), "sbxsh"));
    for (; strcmp(*flags, "--") != 0; flags++)
        VEC_PUSH(arena, &argv, *flags);
    VEC_PUSH(arena, &argv, "--isolated");
    VEC_PUSH(arena, &argv, "-c");
    VEC_PUSH(arena, &argv,
             arena_printf(arena, "exec %s learn " TRACE_FLAG " -c %s", words_quote(arena, self),
                          words_quote(arena, command)));
    VEC_PUSH(arena, &argv, NULL);
    free(self);
    if (setenv(HOST_LET_THROUGH_VARIABLE, "1", true) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return NULL;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    errno = posix_spawn(pid, argv.items[0], &actions, NULL, (char **)argv.items, environ);
    posix_spawn_file_actions_destroy(&actions);
    io_close(&ends[1]);
    if (errno)
        io_close(&ends[0]);
    return errno ? NULL : fdopen(ends[0], "r");
}

static bool learn_from_outside(struct suggestions *suggestions, const struct context *context,
                               char **flags, struct error *err)
{
    char *line = NULL;
    size_t size = 0;
    int status = 0;
    pid_t pid;

    FILE *findings = start_shell(&pid, suggestions->arena, flags, context->command);
    if (!findings)
        return error_set(err, "cannot start sbxsh: %m");
    signal(SIGINT, SIG_IGN);
    while (getline(&line, &size, findings) > 0) {
        line[strcspn(line, "\n")] = '\0';
        learn_line(suggestions, context, line);
    }
    free(line);
    fclose(findings);
    if (waitpid(pid, &status, 0) == pid && status == 0)
        return true;
    error_format(err, WEXITSTATUS(status) == EXIT_REFUSED ? ERROR_REFUSED : ERROR_FAULT,
                 "the command was not traced");
    return false;
}

static bool learn_from_inside(struct suggestions *suggestions, const struct context *context,
                              struct error *err)
{
    attempt_list attempts = {0};

    if (!trace_here(&attempts, suggestions->arena, context->command, STDERR_FILENO, err))
        return false;
    VEC_EACH (attempt, &attempts)
        learn_attempt(suggestions, context, attempt);
    log_line("inside a sandbox only refused writes are learnt; blocked hosts have their own notes");
    return true;
}

static bool learn_from_records(suggestions_list *list, const struct context *context,
                               struct error *err)
{
    bool audited;

    if (!records_learn(list, &audited, context, err))
        return false;
    return (audited && !context->inside) || !context->policy.enrolled ||
           error_set(err,
                     "this account's refusals are in the audit log; ask an admin to run sbxctl "
                     "learn, or run sbxctl learn -- COMMAND");
}

/* One word is a command string. Several are a program and its arguments. */
static const char *command_of(struct arena *arena, char **words)
{
    string_list quoted = {0};

    while (strcmp(*words++, "--") != 0)
        continue;
    if (!words[1])
        return words[0];
    for (; *words; words++)
        VEC_PUSH(arena, &quoted, words_quote(arena, *words));
    return words_join(arena, &quoted);
}

/* It reads no policy, so that its output can go straight into policy.d. */
static int learn_for_accounts(struct arena *arena, const struct context *context)
{
    suggestions_list list = {0};
    struct error err;

    VEC_PUSH(arena, &list, (struct suggestions){.arena = arena});
    if (!learn_from_records(&list, context, &err))
        return error_report(&err);
    suggestions_print(list.items, list.count);
    return EXIT_SUCCESS;
}

static int run(struct arena *arena, char **arguments)
{
    struct context context = {0};
    suggestions_list list = {0};
    string_list words = {0};
    struct error err;

    if (!context_parse(&context, &words, arena, arguments))
        return EXIT_USAGE;
    if (words.count == 3 && !strcmp(words.items[0], TRACE_FLAG))
        return report_findings(arena, words.items[2]);
    if (words.count)
        return EXIT_USAGE;
    if (context_is_admins(&context, arena))
        return learn_for_accounts(arena, &context);
    if (context.command)
        context.command = command_of(arena, arguments);
    if (!context_read_policy(&context, arena, &err))
        return error_report(&err);
    /* Records can be read where no command could start. */
    if (!context_plan(&context, arena, &err)) {
        if (context.command)
            return error_report(&err);
        context.plan = (struct plan){0};
    }
    const char *home = context.policy.home ? context.policy.home : getenv("HOME");
    VEC_PUSH(
        arena, &list,
        (struct suggestions){.arena = arena,
                             .home = home && home[0] == '/' ? resolve_folder(arena, home) : NULL});
    if (!(!context.command ? learn_from_records(&list, &context, &err)
          : context.inside ? learn_from_inside(list.items, &context, &err)
                           : learn_from_outside(list.items, &context, arguments, &err)))
        return error_report(&err);
    suggestions_print(list.items, list.count);
    return EXIT_SUCCESS;
}

CTL_COMMAND(learn, "[OPTION...] [-- COMMAND]",
            "propose the policy that would allow what was refused", run);
