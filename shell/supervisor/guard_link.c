#include "shell/supervisor/guard_link.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/variables.h"
#include "lib/command/harness_wrapper.h"
#include "lib/command/outside.h"
#include "lib/command/program.h"
#include "lib/command/rules.h"
#include "lib/explain/refusal.h"
#include "lib/host/host_rules.h"
#include "shell/supervisor/foreign_ids.h"
#include "shell/supervisor/inside_approval.h"
#include "shell/supervisor/session.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    /* Between two looks at the events. Changes can fill the socket soon, and programs cannot. */
    REST_MS = 4,
    REST_AFTER_PROGRAM_MS = 12,
    NOTE_WAIT_MS = 100,
    CALL_TEXT_LIMIT = 512,
};

static void append(string_list *list, struct arena *arena, const string_list *more)
{
    VEC_EACH (text, more)
        VEC_PUSH(arena, list, *text);
}

void guard_link_send_rules(struct session *session, const struct policy *policy,
                           const struct policy *earlier)
{
    struct arena arena = {0};
    string_list rules = program_rules(&arena, policy);
    string_list before = earlier ? program_rules(&arena, earlier) : (string_list){0};

    /* A guard with the wrong rules must not go on. It ends when the socket does. */
    if (!string_list_equal(&rules, &before) &&
        !list_send(session->init.guard[GUARD_TALK], LIST_RULES, &rules, 0))
        io_close(&session->init.guard[GUARD_TALK]);
    arena_free(&arena);
}

void guard_link_send_call(struct session *session, const struct call *call, const char *text,
                          int monitors_end)
{
    const struct invocation *invocation = &call->invocation;
    bool prompts = !invocation->script && descriptors_is_terminal(&call->descriptors, 0);
    struct arena arena = {0};
    struct stat socket = {0};
    /* A client sends a command that commands.ask matches only once that is approved. */
    string_list approvals = program_approvals(&arena, &session->context->policy,
                                              call->checked ? invocation->command : NULL,
                                              &invocation->sources.environment);
    string_list fields = {0};

    fstat(monitors_end, &socket);
    append(&fields, &arena,
           &TEXT_LIST(
               call->step, arena_printf(&arena, "%ju", (uintmax_t)socket.st_ino),
               invocation->has_command ? "command"
               : prompts               ? "prompt"
                                       : "script",
               arena_printf(&arena, "%.*s", CALL_TEXT_LIMIT, harness_wrapper_strip(&arena, text))));
    append(&fields, &arena, &approvals);
    list_send(session->init.guard[GUARD_TALK], LIST_CALL, &fields, 0);
    arena_free(&arena);
}

void guard_link_send_note(struct session *session, const char *line)
{
    guard_link_tell_step(session, "", line);
}

void guard_link_tell_step(struct session *session, const char *step, const char *line)
{
    const struct context *context = session->context;

    if (!session->guard.has_steps ||
        refusal_is_ignored(&context->policy, context->caller.command, line) ||
        strstr(line, HOST_LET_THROUGH_REASON))
        return;
    AUTO_CLOSE int written =
        list_ask(session->init.guard[GUARD_TALK], LIST_NOTE, &TEXT_LIST(line, step), MSG_DONTWAIT);
    if (written >= 0)
        poll(&(struct pollfd){written, POLLIN, 0}, 1, NOTE_WAIT_MS);
}

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

static pid_t as_pid(const char *text)
{
    return (pid_t)strtol(text, NULL, 10);
}

static void know_process(struct guard_state *state, pid_t process, const char *step)
{
    state->processes = state->processes ?: calloc(KNOWN_PROCESSES, sizeof(*state->processes));
    if (state->processes) {
        struct known_process *known = &state->processes[(unsigned)process % KNOWN_PROCESSES];
        known->process = process;
        snprintf(known->step, sizeof(known->step), "%s", step);
    }
}

static void record_exec(struct session *session, const string_list *texts)
{
    const char **fields = texts->items;

    know_process(&session->guard, as_pid(fields[EXEC_PROCESS]), fields[EXEC_STEP]);
    records_exec(
        &session->records,
        &(struct recorded_exec){.step = fields[EXEC_STEP],
                                .program = fields[EXEC_PROGRAM],
                                .argv = {fields + EXEC_ARGUMENTS, texts->count - EXEC_ARGUMENTS, 0},
                                .directory = fields[EXEC_FOLDER],
                                .pid = as_pid(fields[EXEC_PID]),
                                .ppid = as_pid(fields[EXEC_PARENT]),
                                .verdict = fields[EXEC_VERDICT],
                                .rule = or_null(fields[EXEC_RULE])});
}

static bool record_step(struct session *session, const char **fields, const char *text,
                        struct error *err)
{
    return records_step(&session->records,
                        &(struct recorded_step){.step = fields[STEP_FIELD_ID],
                                                .parent = fields[STEP_FIELD_PARENT],
                                                .text = text,
                                                .directory = or_null(fields[STEP_FIELD_FOLDER])},
                        err);
}

static void record_event(void *owner, const struct received_list *event)
{
    struct session *session = owner;
    const char **fields = event->texts.items;
    size_t count = event->texts.count;
    struct error ignored; /* the log has a mark, and the call itself is on record */

    session->guard.rests_until =
        clock_now() + (event->type == LIST_EXEC ? REST_AFTER_PROGRAM_MS : REST_MS);
    if (event->type == LIST_EXEC && count >= EXEC_ARGUMENTS)
        record_exec(session, &event->texts);
    else if (event->type == LIST_CHANGE && count == 4)
        records_change(&session->records, &(struct recorded_change){fields[0], fields[1], fields[2],
                                                                    or_null(fields[3])});
    else if (event->type == LIST_SHELL && count == 2)
        know_process(&session->guard, as_pid(fields[1]), fields[0]);
    else if (event->type == LIST_LINE && count == STEP_FIELD_REST)
        record_step(session, fields, fields[STEP_FIELD_TEXT], &ignored);
    else
        records_dropped(&session->records, 1, "an event of the sandbox could not be read");
}

void guard_link_drain(struct session *session)
{
    int *socket = &session->init.guard[GUARD_EVENTS];

    if (*socket >= 0 && !event_drain(&session->guard.events, *socket, record_event, session))
        io_close(socket);
}

const char *guard_link_step_of(void *owner, pid_t process)
{
    const struct known_process *all = ((struct session *)owner)->guard.processes;
    const struct known_process *known = all ? &all[(unsigned)process % KNOWN_PROCESSES] : NULL;

    return known && known->process == process ? or_null(known->step) : NULL;
}

static void ask(struct session *session, struct arena *arena, const struct received_list *question,
                const char *reason)
{
    const string_list *secrets = &session->records.audit.secrets;
    const char **fields = question->texts.items;

    inside_approval_start(
        (struct approval_request){.kind = APPROVAL_COMMAND,
                                  .step = fields[STEP_FIELD_ID],
                                  .session = session->id,
                                  .reason = text_redact(arena, reason, secrets),
                                  .folder = fields[STEP_FIELD_FOLDER],
                                  .command = text_redact(arena, fields[STEP_FIELD_TEXT], secrets)},
        question->answers, &session->context->policy, &session->context->sources);
}

static void judge_step(struct session *session, struct arena *arena,
                       const struct received_list *question)
{
    static const char *const words[] = {
        [RULING_RUN] = "run", [RULING_ASK] = "ask", [RULING_DENY] = "refuse"};
    const struct context *context = session->context;
    const char **fields = question->texts.items;
    const char *text = fields[STEP_FIELD_TEXT];
    string_list variables = {fields + STEP_FIELD_REST, question->texts.count - STEP_FIELD_REST, 0};
    string_list answer = {0};
    struct error err;
    struct ruling ruling = rules_judge(
        arena, &context->policy,
        &(struct command_case){.text = text,
                               .folder = fields[STEP_FIELD_FOLDER],
                               .workspace = session->workspace,
                               .home = outside_home(arena, &context->policy, &context->caller),
                               .variables = &variables,
                               .from_inside = true});

    session->guard.has_steps = true;
    if (!record_step(session, fields, harness_wrapper_strip(arena, text), &err))
        ruling = (struct ruling){RULING_DENY, err.text};
    append(&answer, arena, &TEXT_LIST(words[ruling.kind], ruling.reason ?: ""));
    if (ruling.kind == RULING_ASK) {
        string_list approvals = program_approvals(arena, &context->policy, text, &variables);
        append(&answer, arena, &approvals);
    }
    if (list_send(question->answers, LIST_RULING, &answer, MSG_DONTWAIT) &&
        ruling.kind == RULING_ASK)
        ask(session, arena, question, ruling.reason);
}

static void judge_line(struct session *session, int answers)
{
    struct error err;
    bool runs = records_are_kept(&session->records, &err);

    list_send(answers, LIST_RULING, &TEXT_LIST(runs ? "run" : "refuse", runs ? "" : err.text),
              MSG_DONTWAIT);
}

static void send_note(void *answers, const char *line)
{
    list_send(*(int *)answers, LIST_NOTE, &TEXT_LIST(line), MSG_DONTWAIT);
}

/* Nothing tells us how a step ends, so each refusal gets its note at once, as at a prompt. */
static void explain_refusal(struct session *session, struct received_list *question)
{
    const struct context *context = session->context;
    const char **fields = question->texts.items;
    struct guard_state *state = &session->guard;
    struct notes *notes = &state->notes;

    if (strcmp(state->noted_step, fields[REFUSAL_STEP]) != 0) {
        arena_free(&notes->arena);
        *notes = (struct notes){.records = &session->records, .step = state->noted_step};
        snprintf(state->noted_step, sizeof(state->noted_step), "%s", fields[REFUSAL_STEP]);
    }
    notes->policy = &context->policy;
    notes->caller = &context->caller;
    notes->run = fields[REFUSAL_CALL];
    log_divert((struct log_sink){send_note, &question->answers});
    notes_report(
        notes, &context->plan,
        &(struct file_report){.access = strtoul(fields[REFUSAL_ACCESS], NULL, 10) % ACCESS_KINDS,
                              .path = fields[REFUSAL_PATH],
                              .reason = fields[REFUSAL_REASON],
                              .outcome = "",
                              .yields = *fields[REFUSAL_YIELDS]},
        true);
    log_divert((struct log_sink){0});
}

void guard_link_answer(struct session *session)
{
    int *socket = &session->init.guard[GUARD_TALK];
    struct arena arena = {0};
    struct received_list question;

    guard_link_drain(session);
    if (!list_receive(*socket, &question, &arena, MSG_DONTWAIT) && errno != EAGAIN &&
        errno != EBADMSG)
        io_close(socket);
    size_t count = question.texts.count;
    if (question.type == LIST_STEP && count >= STEP_FIELD_REST)
        judge_step(session, &arena, &question);
    else if (question.type == LIST_MAY_RUN)
        judge_line(session, question.answers);
    else if (question.type == LIST_ASK && count > STEP_FIELD_REST)
        ask(session, &arena, &question, question.texts.items[STEP_FIELD_REST]);
    else if (question.type == LIST_REFUSAL && count == REFUSAL_FIELDS)
        explain_refusal(session, &question);
    else if (question.type == LIST_GROUP || question.type == LIST_ACL)
        foreign_ids_answer(&question);
    io_close(&question.answers);
    arena_free(&arena);
}
