#include "shell/supervisor/served_call.h"

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/variables.h"
#include "lib/command/decision.h"
#include "lib/wire/blob.h"
#include "lib/wire/daemon.h"
#include "lib/wire/init.h"
#include "shell/exec/request.h"
#include "shell/supervisor/folder_report.h"
#include "shell/supervisor/inside_approval.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

void served_call_init(struct served_call *served, int client)
{
    *served = (struct served_call){.client = client, .line.socket = -1};
    for (size_t i = 0; i < CALL_PARTS; i++)
        served->parts[i] = -1;
}

void served_call_free(struct served_call *served)
{
    for (size_t i = 0; i < CALL_PARTS; i++)
        io_close(&served->parts[i]);
    if (served->recorded.step.step)
        recorded_call_end(&served->recorded, served->records, NULL);
    io_close(&served->line.socket);
    context_release(&served->context);
    arena_free(&served->notes.arena);
    arena_free(&served->arena);
}

void served_call_post(const struct served_call *served, const char *line, enum notice_kind kind)
{
    struct message message;

    message_start(&message, SUPERVISOR_NOTICE);
    message_put_text(&message, line);
    message_put_number(&message, kind);
    message_send(served->client, &message, MSG_DONTWAIT);
}

static void post_notice(void *served, const char *line)
{
    served_call_post(served, line, NOTICE_PLAIN);
}

static void post_refusal(void *served, const char *line)
{
    served_call_post(served, line, NOTICE_REFUSAL);
}

static void log_lines(const string_list *lines)
{
    VEC_EACH (line, lines)
        log_line("%s", *line);
}

/* A refusal, an approval and a command that leaves the sandbox are the client's to deal with. */
static bool simply_runs(struct served_call *served, const struct policy *policy)
{
    struct caller caller = served->caller;
    struct decision decision;
    struct error ignored;

    caller.command = served->call.invocation.command;
    return served->call.invocation.holds ||
           (decision_make(&decision, &served->arena, policy, &caller, (struct command_wish){0},
                          &ignored) &&
            decision.ruling.kind == RULING_RUN && !decision.outside && !decision.hint);
}

/* A client that has read the policy itself has a line to the daemon, with the command on it. */
static bool reach_daemon(struct served_call *served, struct session *session, bool fresh,
                         struct error *err)
{
    if (!served->call.checked) {
        bool reached = briefing_check(&session->briefing, &served->line, err);
        served->generation = session->briefing.generation;
        return reached;
    }
    served->line.socket = io_take(&served->parts[PART_DAEMON]);
    if (fresh) {
        served->generation = session->briefing.generation;
        return true;
    }
    return (!served->call.invocation.sources.hosts_approved ||
            managed_join(&served->line, session->id, err)) &&
           briefing_check(&session->briefing, NULL, err);
}

static bool announce(struct served_call *served, struct error *err)
{
    const struct recorded_step *step = &served->recorded.step;

    return served->line.socket < 0 ||
           managed_announce(&served->line, step->step, step->directory, &served->caller.environment,
                            step->text, err);
}

static bool put_on_record(struct served_call *served, struct session *session, struct error *err)
{
    const struct policy *policy = &session->context->policy;

    served->records = &session->records;
    records_meet(served->records, policy, &served->caller.environment);
    served->recorded =
        recorded_call_start(call_as_step(&served->arena, &served->call, &served->caller, policy));
    return served->call.checked || recorded_call_may_run(&served->recorded, served->records, err);
}

static bool write_request(struct served_call *served, const struct welcome *welcome,
                          struct error *err)
{
    const struct call *call = &served->call;
    const char *shell = served->context->policy.shell.text;
    struct command command = {.shell = shell,
                              .argv = invocation_argv(&call->invocation, &served->arena, shell),
                              .folder = served->plan.folder,
                              .environment = served->plan.environment,
                              .descriptors = call->descriptors,
                              .attributes = call->attributes,
                              .holds = call->invocation.holds,
                              .foreground = call->foreground};

    VEC_EACH (argument, &command.argv)
        if (call->diverted && *argument == call->invocation.command)
            *argument = call->diverted;
    if (!command.holds)
        command.rlimits = (struct rlimits){.memory = welcome->limits[LIMIT_MEMORY],
                                           .processes = welcome->limits[LIMIT_PROCESSES],
                                           .timeout = welcome->limits[LIMIT_TIMEOUT],
                                           .enlists = welcome->enlists || welcome->moves ||
                                                      call->invocation.sources.allowed_hosts.count};
    return request_send(served->parts[PART_CLIENTS_END], &command, &served->arena, err);
}

static void greet(struct served_call *served, const struct welcome *welcome)
{
    const struct context *context = served->context;
    struct message message;

    if (!served->call.checked)
        log_lines(&context->policy.notices);
    log_lines(&context->warnings);
    log_lines(&context->plan.notices);
    if (call_prompts(&served->call))
        notes_greet(&context->policy, &context->plan, &served->plan);
    welcome_put(&message, welcome);
    message.fd = served->call.checked ? -1 : served->line.socket;
    message_send(served->client, &message, MSG_DONTWAIT);
}

/* Init comes first, to fork while we do the rest. Nothing runs until the client has its welcome. */
static bool hand_over(struct served_call *served, struct session *session, struct error *err)
{
    const struct policy *policy = &session->context->policy;
    struct welcome welcome = welcome_make(&served->arena, policy, session->id);

    welcome.moves = session->left_unit || (served->call.in_unit && !session->of_unit);
    guard_link_send_call(session, &served->call, served->recorded.step.text,
                         served->parts[PART_MONITORS_END]);
    /* An init that has gone may have said why on the command's socket, or will be replaced. */
    served->joined = init_link_join(
        &session->init, served->parts[PART_MONITORS_END],
        (struct join_wishes){served->call.attributes.pid, served->call.attributes.oom_score_adj});
    io_close(&served->parts[PART_MONITORS_END]);
    served->context = context_share(session->context);
    served->plan = plan_call(&served->arena, &served->context->plan, &served->caller);
    notes_start(&served->notes, policy, &served->caller, served->records, served->call.step,
                served->call.invocation.command);
    if (!write_request(served, &welcome, err) || (!served->call.checked && !announce(served, err)))
        return false;
    io_close(&served->parts[PART_CLIENTS_END]);
    greet(served, &welcome);
    return true;
}

/*
 * A later release may know a key that we refuse or ignore, and that may be a denial. And its daemon
 * or its proxy may no longer understand us.
 */
static bool is_outdated(const struct call *call, const struct session *session, enum fit fit,
                        const struct error *err)
{
    return strcmp(call->release, session->release) != 0 &&
           (fit == FIT_NO_POLICY || (fit == FIT_NO_PLAN && err->kind != ERROR_REFUSED) ||
            (fit == FIT_MADE && session->context->policy.notices.count > call->notices));
}

enum call_outcome served_call_start(struct served_call *served, struct session *session,
                                    const struct extra_hosts *hosts, bool fresh)
{
    const struct call *call = &served->call;
    enum fit fit = FIT_NO_PLAN;
    struct error err;

    served->caller = session->creator;
    call_fill_caller(&served->caller, &served->arena, &call->invocation);
    log_divert((struct log_sink){post_notice, served});
    if (reach_daemon(served, session, fresh, &err))
        fit = fresh ? FIT_MADE
                    : session_fit(session, &call->invocation.sources, &served->caller, hosts, &err);
    bool outdated = is_outdated(call, session, fit, &err);
    bool started = fit == FIT_MADE && !outdated &&
                   (call->checked || simply_runs(served, &session->context->policy)) &&
                   session_publish(session, true, &err) && put_on_record(served, session, &err) &&
                   hand_over(served, session, &err);
    log_divert((struct log_sink){0});
    if (started)
        return CALL_STARTED;
    served->recorded.step.step = NULL;
    if (call->checked && outdated)
        return CALL_NEEDS_LATER_RELEASE;
    if (call->checked && fit != FIT_ELSEWHERE)
        message_post_error(served->client, SUPERVISOR_FAILED, &err);
    else
        message_post_number(served->client, SUPERVISOR_DECLINED, 0);
    if (!call->checked && !served->context)
        briefing_keep(&session->briefing, &served->line, served->generation);
    return CALL_TURNED_AWAY;
}

void served_call_enlist(struct served_call *served, struct message *message)
{
    pid_t process = request_maker_of(message->fd);

    served->monitor = process ? getsid(process) : 0;
    message_post_number(message->fd, INIT_ENLISTED, message_get_number(message));
}

void served_call_notify(const struct served_call *served, const char *line)
{
    if (notes_record(&served->notes, line))
        served_call_post(served, line, NOTICE_PLAIN);
}

void served_call_report(struct served_call *served, struct message *message)
{
    const struct context *context = served->context;
    struct file_report report;

    if (!report_get(&report, message))
        return;
    log_divert((struct log_sink){post_refusal, served});
    if (report.kind == REPORT_ASKING)
        inside_approval_start((struct approval_request){.kind = APPROVAL_WRITE,
                                                        .step = served->call.step,
                                                        .session = served->records->audit.session,
                                                        .reason = report.reason,
                                                        .path = report.path,
                                                        .folder = served->caller.folder,
                                                        .command = served->recorded.step.text},
                              message->fd, &context->policy, &served->call.invocation.sources);
    else
        notes_report(&served->notes, &context->plan, &report, call_prompts(&served->call));
    log_divert((struct log_sink){0});
}

static void tell_of_lowered_limit(const struct served_call *served, const struct session *session)
{
    const char *lowered = attributes_lowered(&session->attributes, &served->call.attributes);

    if (lowered)
        log_line("this command had a lower limit on %s than its caller, as the session's first "
                 "command had; end the session's processes, or run \"sbxctl kill %s\"",
                 lowered, session->id);
}

void served_call_finish(struct served_call *served, struct session *session,
                        struct message *message)
{
    int status = (int)message_get_number(message);
    const char *folder = message_get_text(message);
    const struct plan *plan = &served->context->plan;

    session->ran_out_of_memory |= message_get_number(message) != 0;
    log_divert((struct log_sink){post_notice, served});
    if (served->call.report && folder[0])
        folder_report_write(served->call.report, folder, plan, &served->arena);
    if (!call_prompts(&served->call) && WIFEXITED(status) && WEXITSTATUS(status) != 0) {
        const char *errors = blob_read(&served->arena, message->fd, CALL_ERRORS_SIZE, NULL) ?: "";
        notes_explain(&served->notes, plan, &served->plan, errors);
        notes_explain_programs(&served->notes, plan, errors, WEXITSTATUS(status),
                               session->init.pid);
        tell_of_lowered_limit(served, session);
    }
    log_divert((struct log_sink){0});
    recorded_call_end(&served->recorded, served->records, &status);
    bool logged = served->line.socket >= 0 && managed_log_end(&served->line, status, session->id);
    /* A client that is not told would use the line itself. */
    if (message_post_number(served->client, SUPERVISOR_DONE, 0) && logged)
        briefing_keep(&session->briefing, &served->line, served->generation);
}
