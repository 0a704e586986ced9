/*
 * sbxsh, the client: one process for each call, outside the sandbox, which stands in for the
 * command toward its caller.
 *
 * It first offers the call to the session that served the last such call, and reads no policy for
 * that. If there is none, or the call needs more than to be run (a refusal, an approval, a place
 * outside the sandbox), it takes the slow way: it reads the policy, applies the text rules, and
 * then finds its session or creates it.
 */
#include "backends/confine/privileges.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/base/variables.h"
#include "lib/credentials/environment.h"
#include "lib/daemon/enrolment.h"
#include "lib/daemon/login_shell.h"
#include "lib/plan/inside.h"
#include "lib/policy/hosts.h"
#include "lib/wire/daemon.h"
#include "lib/wire/task.h"
#include "shell/client/approval.h"
#include "shell/client/caller.h"
#include "shell/client/codex.h"
#include "shell/client/command_check.h"
#include "shell/client/harness.h"
#include "shell/client/relay.h"
#include "shell/client/remote.h"
#include "shell/client/task.h"
#include "shell/init/init.h"
#include "shell/supervisor/create.h"
#include "shell/supervisor/unit.h"

#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* A session may end, or make way, between the look for it and the command's start. */
    ATTEMPT_LIMIT = 8
};

struct run {
    struct arena *arena;
    struct title title;
    struct call call;
    struct caller caller;
    enum enrolment enrolment;
    struct managed_link briefed; /* the line on which the sources' managed part came */
    struct managed_link managed; /* the line on which the command is announced */
    struct callers_unit unit;
    struct records records; /* on the slow way, for a call that reaches no session */
    struct recorded_call recorded;
    struct session_key key;
    bool isolated;
    int report;
    struct context *context; /* on the slow way */
    struct session_link link;
    struct outcome outcome;
    string_list hints;
    string_list said;
};

static void say_all(struct run *run, const string_list *lines)
{
    VEC_EACH (line, lines)
        session_link_say(&run->said, run->arena, *line);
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

    command_exec(shell, invocation_argv(&run->call.invocation, run->arena, shell), environment,
                 run->arena, &err);
    return error_report(&err);
}

static off_t size_of_stderr(const struct descriptors *given)
{
    VEC_EACH (one, &given->list)
        if (one->number == STDERR_FILENO && S_ISREG(one->info.st_mode))
            return one->info.st_size;
    return -1;
}

/* Takes the socket. Returns only if the command has not run to its end. */
static enum setback attempt(struct run *run, int supervisor, const char *created, struct error *err)
{
    struct session_link *link = &run->link;

    *link = (struct session_link){.arena = run->arena,
                                  .call = &run->call,
                                  .managed = &run->managed,
                                  .hints = &run->hints,
                                  .said = &run->said,
                                  .report = run->report,
                                  .errors_start = size_of_stderr(&run->call.descriptors),
                                  .supervisor = supervisor,
                                  .created = created != NULL,
                                  .welcome.session = created};
    /* Our memory holds the variables that the command is spared. */
    prctl(PR_SET_DUMPABLE, 0);
    if (!relay_run(link, &run->outcome, err)) {
        run->isolated |= link->setback == SETBACK_STUCK;
        return link->setback;
    }
    int status = run->outcome.status;
    if (!call_prompts(&run->call) && WIFEXITED(status) && WEXITSTATUS(status) != 0)
        say_all(run, &run->hints);
    if (status != 0)
        limits_hint(&link->limits);
    managed_finish(&run->managed, status, link->welcome.session);
    relay_exit_like(&run->outcome);
}

/* Returns whether to go on to the slow way. */
static bool try_running_session(struct run *run, struct error *err)
{
    const struct invocation *invocation = &run->call.invocation;
    const char *known_files = invocation->sources.known_files;

    /* That file is named only once its folder is known to be the account's alone. */
    if (run->isolated || !known_files || invocation->unsandboxed ||
        invocation->sources.allowed_hosts.count)
        return true;
    int supervisor = address_call(
        path_join(run->arena, path_parent(run->arena, known_files), run->key.alias), geteuid());
    return supervisor < 0 || attempt(run, supervisor, NULL, err) != SETBACK_NONE;
}

static bool load_policy(struct run *run, struct error *err)
{
    context_release(&run->context);
    run->context = context_load(&run->call.invocation.sources, &run->caller, err);
    return run->context != NULL;
}

/* A call that a session took and then lost is announced already. */
static bool announce(struct run *run, struct error *err)
{
    const struct recorded_step *step = &run->recorded.step;
    int line = run->managed.socket;

    records_start(&run->records, NULL, NULL);
    records_meet(&run->records, &run->context->policy, &run->caller.environment);
    run->recorded = recorded_call_start(
        call_as_step(run->arena, &run->call, &run->caller, &run->context->policy));
    run->managed = run->briefed;
    run->briefed.socket = -1;
    if (line >= 0) {
        io_close(&run->managed.socket);
        run->managed.socket = line;
    }
    return line >= 0 || run->managed.socket < 0 ||
           managed_announce(&run->managed, step->step, step->directory, &run->caller.environment,
                            step->text, err);
}

/* Hosts that policy has dropped must not bring their notice to the session's other commands. */
static void forget_dropped_hosts(struct policy_sources *sources, const struct policy *policy)
{
    if (!sources->allowed_hosts.count)
        return;
    VEC_EACH (host, &policy->allowed_domains)
        if (host_entry_is_lent(host))
            return;
    sources->allowed_hosts.count = 0;
}

/* After the text rules, so that nobody is asked about a command that they refuse. */
static bool ask_for_hosts(struct run *run, struct error *err)
{
    struct policy_sources *sources = &run->call.invocation.sources;

    if (approval_hosts_are_due(&run->context->policy, sources) &&
        !(approval_ask_hosts(&run->context->policy, run->arena, sources, &run->managed, err) &&
          load_policy(run, err)))
        return false;
    say_all(run, &run->context->policy.notices);
    forget_dropped_hosts(sources, &run->context->policy);
    return true;
}

/* Returns only if the command has not run to its end. */
static void find_session_and_run(struct run *run, struct error *err)
{
    run->call.checked = true;
    run->call.notices = run->context->policy.notices.count;
    for (int count = 0; count < ATTEMPT_LIMIT && (!count || load_policy(run, err)); count++) {
        struct creation creation = {.arena = run->arena,
                                    .call = &run->call,
                                    .title = &run->title,
                                    .key = run->key,
                                    .unit = run->unit,
                                    .context = run->context,
                                    .managed = &run->managed,
                                    .isolated = run->isolated};
        int supervisor = session_find_or_create(&creation, err);
        if (supervisor < 0 || attempt(run, supervisor, creation.id, err) == SETBACK_NONE)
            return;
    }
}

static int run_confined(struct run *run)
{
    struct error err;

    if (!ask_for_hosts(run, &err))
        return error_report(&err);
    if (privileges_heed_permissions(&err))
        find_session_and_run(run, &err);
    const struct policy *policy = run->context ? &run->context->policy : NULL;
    if (!policy || run->outcome.started || err.kind != ERROR_UNAVAILABLE ||
        policy->fail_if_unavailable.on)
        return error_report(&err);
    log_line("running with no sandbox, as failIfUnavailable is false (%s): %s",
             policy->fail_if_unavailable.origin.source, err.text);
    recorded_call_verdict(&run->recorded, &run->records, "outside", "failIfUnavailable is false");
    return run_as_is(run, policy->shell.text,
                     credentials_scrub(run->arena, policy, &run->caller.environment));
}

static bool brief(struct run *run, struct error *err)
{
    return run->briefed.socket >= 0 ||
           managed_connect(&run->briefed, &run->call.invocation.sources, run->arena, err);
}

static int take_slow_way(struct run *run)
{
    const struct invocation *invocation = &run->call.invocation;
    struct error err;

    if (!brief(run, &err) || !load_policy(run, &err) || !announce(run, &err) ||
        !recorded_call_may_run(&run->recorded, &run->records, &err))
        return error_report(&err);
    const struct policy *policy = &run->context->policy;
    struct command_check check = {run->arena,     policy,        &run->caller,
                                  invocation,     &run->managed, &run->records,
                                  &run->recorded, &run->hints,   0};

    if (!approval_hosts_are_due(policy, &invocation->sources))
        say_all(run, &policy->notices);
    enum verdict verdict = invocation->holds ? COMMAND_INSIDE : command_check(&check, &err);
    if (verdict == COMMAND_REFUSED)
        return error_report(&err);
    if (verdict == COMMAND_RAN_OUTSIDE) {
        managed_finish(&run->managed, check.status, NULL);
        relay_exit_like(&(struct outcome){.status = check.status});
    }
    return policy->enabled.on ? run_confined(run)
                              : run_as_is(run, policy->shell.text, run->caller.environment);
}

static void do_nothing(int number)
{
    (void)number;
}

/* Fills in the call and its key from what this process knows by itself. */
static bool complete_call(struct run *run, struct error *err)
{
    struct call *call = &run->call;
    struct invocation *invocation = &call->invocation;

    if (!caller_locate(&run->caller, invocation, run->arena, &run->hints, err))
        return false;
    /* Settings that are given as text may hold a password. */
    VEC_EACH (settings, &invocation->sources.settings)
        if (strchr(*settings, '{'))
            title_conceal(&run->title, *settings);
    /* With a container's first process all others end, and could not clean up. */
    run->isolated = invocation->isolated || getpid() == 1;
    run->unit = unit_of_caller(run->arena, run->enrolment == ENROLMENT_LOGIN);
    run->key = key_make(run->arena, &invocation->sources, &run->caller,
                        run->enrolment != ENROLMENT_NONE, run->unit.task);
    call->in_unit = run->unit.counts;
    call->step = text_draw(run->arena, AUDIT_ID_DIGITS);
    call->alias = run->key.alias;
    call->release = key_of_release(run->arena, "/proc/self/exe");
    attributes_take(&call->attributes);
    /* `ulimit -f` holds for blobs too, and should fail them with a message. An exec undoes this. */
    if (!sigismember(&call->attributes.ignored, SIGXFSZ))
        signal(SIGXFSZ, do_nothing);
    return harness_divert_report(&run->report, call, &run->caller,
                                 run->enrolment == ENROLMENT_LOGIN, run->arena, err);
}

static int run_outside_any_sandbox(struct run *run)
{
    struct invocation *invocation = &run->call.invocation;
    struct error err;

    run->enrolment = enrolment_of(geteuid());
    /* A login's key, and the workspace in which a prompt starts, depend on the account. */
    bool needs_account = remote_is_due(invocation, &run->caller) ||
                         (!invocation->has_command && !invocation->script) ||
                         run->enrolment == ENROLMENT_UNKNOWN;
    if ((run->enrolment == ENROLMENT_NONE &&
         !login_shell_check(run->arena, variables_get(&run->caller.environment, "SHELL"), &err)) ||
        !codex_check_caller(run->arena, invocation->command, &err) ||
        (needs_account && !brief(run, &err)) ||
        !remote_unwrap(invocation, &run->caller, run->arena, &err))
        return error_report(&err);
    if (invocation->request != REQUEST_RUN)
        return answer(invocation->request);
    if (!complete_call(run, &err) || !try_running_session(run, &err))
        return error_report(&err);
    return take_slow_way(run);
}

static int run_narrowed(struct run *run, const char *shell, const char *folder)
{
    string_list argv = invocation_argv(&run->call.invocation, run->arena, shell);
    const struct policy_sources *sources = &run->call.invocation.sources;
    struct error err;

    if (sources->settings.count || sources->added_dirs.count || sources->allowed_hosts.count)
        log_line("already in a sandbox: options other than --workspace are not applied");
    int status = task_run(folder, &argv, &run->caller.environment, run->arena, &err);
    if (status < 0)
        return error_report(&err);
    relay_exit_like(&(struct outcome){.status = status});
}

static int start(struct run *run, char **argv)
{
    struct invocation *invocation = &run->call.invocation;
    struct error err;

    if (!descriptors_survey(&run->call.descriptors, run->arena, &err) ||
        !invocation_parse(invocation, run->arena, argv, &err) ||
        !caller_describe(&run->caller, run->arena, &err))
        return error_report(&err);
    if (invocation->request != REQUEST_RUN)
        return answer(invocation->request);
    invocation_take_name(invocation, argv[0], (const char *)getauxval(AT_EXECFN));
    harness_read_prefix(invocation, &run->caller, run->arena, argv[0]);

    const char *inner_shell = inside_shell(run->arena);
    if (!inner_shell)
        return run_outside_any_sandbox(run);
    if (invocation->unsandboxed) {
        error_format(&err, ERROR_REFUSED, "--unsandboxed: nothing leaves a sandbox from inside");
        return error_report(&err);
    }
    if (argv[0] && argv[1] && !strcmp(argv[1], TASK_SERVER_FLAG))
        return task_serve(inner_shell, &run->caller.environment, run->arena);
    const char *folder = task_find_folder(invocation, &run->caller.environment, run->arena);
    if (folder)
        return run_narrowed(run, inner_shell, folder);
    if (invocation->has_flags)
        log_line("already in a sandbox, whose policy stays as it is: options are not applied");
    return run_as_is(run, inner_shell, run->caller.environment);
}

int main(int argc, char **argv)
{
    struct arena arena = {0};
    struct run run = {
        .arena = &arena, .briefed.socket = -1, .managed.socket = -1, .records.daemon = -1};

    (void)argc;
    init_run_if_due(argv);
    int status = start(&run, title_take(&run.title, &arena, argv));
    if (!run.outcome.started)
        recorded_call_end(&run.recorded, &run.records, &(int){W_EXITCODE(status, 0)});
    records_finish(&run.records);
    managed_finish(&run.managed, W_EXITCODE(status, 0), run.link.welcome.session);
    context_release(&run.context);
    arena_free(&arena);
    return status;
}
