/* sbxsh: resolves the policy, plans the sandbox and runs the shell in it. */
#include "backends/confine/privileges.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/variables.h"
#include "lib/credentials/environment.h"
#include "lib/daemon/link.h"
#include "lib/plan/inside.h"
#include "lib/wire/daemon.h"
#include "shell/client/approval.h"
#include "shell/client/caller.h"
#include "shell/client/codex.h"
#include "shell/client/command_check.h"
#include "shell/client/harness.h"
#include "shell/client/notes.h"
#include "shell/client/relay.h"
#include "shell/client/remote.h"
#include "shell/init/init.h"

#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* A session may end, or turn out not to fit, between the look for it and the command's start.
     */
    ATTEMPT_LIMIT = 8
};

struct run {
    struct arena *arena;
    struct title title;
    struct invocation call;
    struct caller caller;
    struct managed_link managed;
    struct policy policy;
    struct limits limits;
    struct command command;
    struct session session;
    struct notes notes;
    string_list hints;
};

static void log_lines(const string_list *lines)
{
    VEC_EACH (line, lines)
        log_line("%s", *line);
}

static int answer(enum request request)
{
    const char *text = request == REQUEST_HELP ? invocation_help : "sbxsh " SBXSH_VERSION "\n";

    return fputs(text, stdout) < 0 || fflush(stdout) != 0 ? EXIT_FAULT : 0;
}

/* With no new sandbox: we are in one already, or managed policy says so. */
static int run_as_is(struct run *run, const char *shell, string_list environment)
{
    struct error err;

    command_exec(shell, invocation_argv(&run->call, run->arena, shell), environment, run->arena,
                 &err);
    return error_report(&err);
}

/* Someone at a prompt wants to know now. A program is told only what may explain a failure. */
static bool prompts(const struct run *run)
{
    return !run->call.arguments[0] && descriptors_is_terminal(&run->command.descriptors, 0);
}

static void log_hints(const struct run *run)
{
    log_lines(&run->hints);
    log_lines(&run->session.hints);
}

static bool launch(struct run *run, struct outcome *outcome, struct error *err)
{
    struct session *session = &run->session;
    bool told = false;

    for (int attempt = 0; attempt == 0 || (session->lost && attempt < ATTEMPT_LIMIT); attempt++) {
        if (!session_find(session, err)) {
            session_leave(session, true, -1);
            continue;
        }
        if (!told)
            log_lines(&run->command.plan.notices);
        if (!told && prompts(run)) {
            log_hints(run);
            notes_greet(&run->command.plan);
        }
        told = true;
        if (relay_run(session, outcome, err))
            return true;
    }
    return false;
}

static int run_confined(struct run *run)
{
    const struct policy *policy = &run->policy;
    const struct invocation *call = &run->call;
    struct command *command = &run->command;
    struct outcome outcome = {0};
    struct folder_report report;
    struct error err;
    /* With a container's first process all others end, and could not clean up. */
    bool isolated = call->isolated || call->sources.allowed_hosts.count || getpid() == 1;

    command->shell = policy->shell.text;
    command->argv = invocation_argv(call, run->arena, command->shell);
    limits_start(&run->limits, run->arena, policy, &run->managed);
    command->holds = call->holds;
    command->rlimits = call->holds ? (struct rlimits){0} : run->limits.rlimits;
    run->session = (struct session){.arena = run->arena,
                                    .policy = policy,
                                    .sources = &call->sources,
                                    .managed = &run->managed,
                                    .title = &run->title,
                                    .notes = &run->notes,
                                    .limits = &run->limits,
                                    .caller = &run->caller,
                                    .command = command,
                                    .isolated = isolated};
    if (harness_divert_report(&report, command, call, &run->caller, run->arena, &err) &&
        privileges_heed_permissions(&err) && launch(run, &outcome, &err)) {
        harness_deliver_report(&report, &command->plan, run->arena);
        if (!prompts(run) && WIFEXITED(outcome.status) && WEXITSTATUS(outcome.status) != 0) {
            notes_explain(&run->notes, &command->plan);
            log_hints(run);
        }
        if (outcome.status != 0)
            limits_hint(&run->limits);
        managed_finish(&run->managed, outcome.status, run->session.id);
        relay_exit_like(&outcome);
    }
    if (outcome.started || err.kind != ERROR_UNAVAILABLE || policy->fail_if_unavailable.on)
        return error_report(&err);
    log_line("running with no sandbox, as failIfUnavailable is false (%s): %s",
             policy->fail_if_unavailable.origin.source, err.text);
    return run_as_is(run, command->shell,
                     credentials_scrub(run->arena, policy, &run->caller.environment));
}

static bool announce(struct run *run, struct error *err)
{
    const string_list *environment = &run->caller.environment;

    if (run->managed.socket < 0)
        return true;
    string_list secrets = credentials_secret_values(run->arena, &run->policy, environment);
    const char *text = invocation_text(&run->call, run->arena, run->policy.shell.text);
    return managed_announce(&run->managed, run->caller.folder,
                            variables_get(environment, DAEMON_TICKET_VARIABLE),
                            text_redact(run->arena, text, &secrets), err);
}

static bool admit(struct run *run, struct error *err)
{
    if (!caller_locate(&run->caller, &run->call, run->arena, &run->hints, err) ||
        !policy_load(&run->policy, run->arena, &run->call.sources, err) || !announce(run, err))
        return false;
    /* Settings that are given as text may hold a password. */
    VEC_EACH (settings, &run->call.sources.settings)
        if (strchr(*settings, '{'))
            title_conceal(&run->title, *settings);
    if (!approval_hosts_are_due(&run->policy, &run->call.sources))
        log_lines(&run->policy.notices);
    return true;
}

/* After the text rules, so that nobody is asked about a command that they refuse. */
static bool ask_for_hosts(struct run *run, struct error *err)
{
    if (!approval_hosts_are_due(&run->policy, &run->call.sources))
        return true;
    if (!approval_ask_hosts(&run->policy, run->arena, &run->call.sources, &run->managed, err))
        return false;
    log_lines(&run->policy.notices);
    return true;
}

static int dispatch(struct run *run)
{
    struct command_check check = {
        run->arena, &run->policy, &run->caller, &run->call, &run->managed, &run->hints, 0};
    struct error err;
    enum verdict verdict = run->call.holds ? COMMAND_INSIDE : command_check(&check, &err);

    if (verdict == COMMAND_REFUSED)
        return error_report(&err);
    if (verdict == COMMAND_RAN_OUTSIDE) {
        managed_finish(&run->managed, check.status, NULL);
        relay_exit_like(&(struct outcome){.status = check.status});
    }
    if (!run->policy.enabled.on)
        return run_as_is(run, run->policy.shell.text, run->caller.environment);
    if (!ask_for_hosts(run, &err))
        return error_report(&err);
    notes_start(&run->notes, &run->policy, &run->caller, &run->managed, run->call.command);
    return run_confined(run);
}

static int start(struct run *run, char **argv)
{
    struct invocation *call = &run->call;
    struct error err;

    if (!descriptors_survey(&run->command.descriptors, run->arena, &err) ||
        !invocation_parse(call, run->arena, argv, &err) ||
        !caller_describe(&run->caller, run->arena, &err))
        return error_report(&err);
    if (call->request != REQUEST_RUN)
        return answer(call->request);
    invocation_take_name(call, argv[0], (const char *)getauxval(AT_EXECFN));
    harness_read_prefix(call, &run->caller, run->arena, argv[0]);

    const char *inner_shell = inside_shell(run->arena);
    if (inner_shell && call->unsandboxed) {
        error_format(&err, ERROR_REFUSED, "--unsandboxed: nothing leaves a sandbox from inside");
        return error_report(&err);
    }
    if (inner_shell && call->has_flags)
        log_line("already in a sandbox, whose policy stays as it is: options are not applied");
    if (inner_shell)
        return run_as_is(run, inner_shell, run->caller.environment);

    if (!codex_check_caller(run->arena, call->command, &err) ||
        !managed_connect(&run->managed, &call->sources, run->arena, &err) ||
        !remote_unwrap(call, &run->caller, run->arena, &err))
        return error_report(&err);
    if (call->request != REQUEST_RUN)
        return answer(call->request);
    if (!admit(run, &err))
        return error_report(&err);
    return dispatch(run);
}

int main(int argc, char **argv)
{
    struct arena arena = {0};
    struct run run = {.arena = &arena, .managed.socket = -1};

    (void)argc;
    init_run_if_due(argv);
    int status = start(&run, title_take(&run.title, &arena, argv));
    managed_finish(&run.managed, W_EXITCODE(status, 0), run.session.id);
    arena_free(&arena);
    return status;
}
