/* sbxsh: resolves the policy, plans the sandbox and runs the shell in it. */
#include "backends/privileges.h"
#include "lib/base/log.h"
#include "shell/caller.h"
#include "shell/entry.h"
#include "shell/session.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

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
static int run_as_is(const struct invocation *call, struct arena *arena, const char *shell)
{
    struct error err;

    command_exec(shell, invocation_argv(call, arena, shell), entry_environment(arena), arena, &err);
    return error_report(&err);
}

static int run_confined(const struct invocation *call, struct arena *arena,
                        const struct policy *policy, struct command *command)
{
    struct caller caller;
    struct proxy_link proxy;
    struct plan plan;
    struct outcome outcome;
    struct error err;

    if (!privileges_heed_permissions(&err) || !caller_describe(&caller, arena, call, &err))
        return error_report(&err);
    proxy_link_init(&proxy, arena, policy, &caller, NULL);
    if (!plan_build(&plan, arena, policy, &caller, &err))
        return error_report(&err);
    log_lines(&plan.notices);
    command->shell = policy->shell.text;
    command->argv = invocation_argv(call, arena, command->shell);
    command->plan = &plan;
    command->identity = (struct identity){caller.uid, caller.gid, getpid()};
    /* Someone at a prompt wants to know now. A program is told only what may explain a failure. */
    bool prompts = !call->arguments[0] && descriptors_is_terminal(&command->descriptors, 0);
    if (prompts)
        log_lines(&plan.hints);

    if (session_run(command, &proxy, arena, &outcome, &err)) {
        if (!prompts && WIFEXITED(outcome.status) && WEXITSTATUS(outcome.status) != 0)
            log_lines(&plan.hints);
        session_exit_like(&outcome);
    }
    if (outcome.started || err.kind != ERROR_UNAVAILABLE || policy->fail_if_unavailable.on)
        return error_report(&err);
    log_line("running with no sandbox, as failIfUnavailable is false (%s): %s",
             policy->fail_if_unavailable.origin.source, err.text);
    return run_as_is(call, arena, command->shell);
}

static int run(struct arena *arena, char **argv)
{
    struct command command = {0};
    struct invocation call;
    struct policy policy;
    struct error err;

    if (!descriptors_survey(&command.descriptors, arena, &err) ||
        !invocation_parse(&call, arena, argv, &err))
        return error_report(&err);
    if (call.request != REQUEST_RUN)
        return answer(call.request);
    if (call.unsandboxed) {
        error_format(
            &err, ERROR_REFUSED,
            "--unsandboxed needs an approval, and this release has no approver; grant what "
            "the command needs in the policy");
        return error_report(&err);
    }

    const char *inner_shell = caller_inner_shell(arena);
    if (inner_shell && call.has_flags)
        log_line("already in a sandbox, whose policy stays as it is: options are not applied");
    if (inner_shell)
        return run_as_is(&call, arena, inner_shell);

    if (!policy_load(&policy, arena, &call.sources, &err))
        return error_report(&err);
    log_lines(&policy.notices);
    if (!policy.enabled.on)
        return run_as_is(&call, arena, policy.shell.text);
    return run_confined(&call, arena, &policy, &command);
}

int main(int argc, char **argv)
{
    struct arena arena = {0};

    (void)argc;
    int status = run(&arena, argv);
    arena_free(&arena);
    return status;
}
