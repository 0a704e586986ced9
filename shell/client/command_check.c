#include "shell/client/command_check.h"

#include "lib/base/text.h"
#include "lib/command/decision.h"
#include "lib/credentials/environment.h"
#include "lib/daemon/events.h"
#include "shell/client/approval.h"
#include "shell/client/outside.h"

/* Outside there are no start-up files, so the options about them may go. */
static bool is_bare(const struct invocation *call)
{
    char **word = call->arguments;

    while (*word && *word != call->command &&
           script_is_one_of(*word, "-c -l -lc -cl --login --noprofile --norc --"))
        word++;
    return call->command && *word == call->command && !word[1];
}

static const char *redacted(const struct gate *gate, const char *text)
{
    string_list secrets =
        credentials_secret_values(gate->arena, gate->policy, &gate->caller->environment);

    return text_redact(gate->arena, text, &secrets);
}

static const char *whole_text(const struct gate *gate)
{
    return invocation_text(gate->call, gate->arena, gate->policy->shell.text);
}

/* An approver, and the record of a command that leaves, must show what runs. */
static void refuse_obscured(const struct gate *gate, struct decision *decision)
{
    bool shown = decision->ruling.kind == RULING_ASK ||
                 (decision->ruling.kind == RULING_RUN &&
                  (approval_hosts_are_due(gate->policy, &gate->call->sources) ||
                   (decision->outside && gate->policy->enrolled)));
    const char *name = shown ? credentials_obscuring(gate->arena, gate->policy,
                                                     &gate->caller->environment, whole_text(gate))
                             : NULL;

    if (name)
        decision->ruling = (struct ruling){
            RULING_DENY,
            arena_printf(
                gate->arena,
                "its text holds the value of %.200s, which no approver or log may be shown", name)};
}

static bool ask(const struct gate *gate, const struct decision *decision, struct error *err)
{
    struct approval_request request = {.kind =
                                           decision->outside ? APPROVAL_OUTSIDE : APPROVAL_COMMAND,
                                       .reason = redacted(gate, decision->ruling.reason),
                                       .folder = gate->caller->folder,
                                       .command = redacted(gate, whole_text(gate))};

    return approval_ask_command(&request, gate->arena, gate->policy, &gate->call->sources,
                                gate->managed, err);
}

static bool admit(const struct gate *gate, const struct decision *decision, struct error *err)
{
    struct error ignored; /* the command's own record still has its status */

    if (decision->ruling.kind == RULING_RUN ||
        (decision->ruling.kind == RULING_ASK && ask(gate, decision, err)))
        return true;
    if (decision->ruling.kind == RULING_DENY)
        error_format(err, ERROR_REFUSED,
                     "the command is refused, and none of it has run: %s; do without it, or have "
                     "the policy changed",
                     decision->ruling.reason);
    managed_report(gate->managed, EVENT_REFUSED, redacted(gate, decision->ruling.reason), NULL,
                   NULL, &ignored);
    return false;
}

enum passage gate_pass(struct gate *gate, struct error *err)
{
    struct command_wish wish = {.unsandboxed = gate->call->unsandboxed,
                                .sources = &gate->call->sources,
                                .bare = is_bare(gate->call)};
    struct caller caller = *gate->caller;
    struct decision decision;

    caller.command = gate->call->command;
    if (!decision_make(&decision, gate->arena, gate->policy, &caller, wish, err))
        return GATE_CLOSED;
    refuse_obscured(gate, &decision);
    if (!admit(gate, &decision, err))
        return GATE_CLOSED;
    if (decision.hint)
        VEC_PUSH(gate->arena, gate->hints, decision.hint);
    if (!decision.outside)
        return GATE_INSIDE;
    /* No record, no run. */
    return managed_report(gate->managed, EVENT_OUTSIDE, decision.outside, NULL, NULL, err) &&
                   outside_run(gate->managed->socket < 0 ? NULL : &gate->status, gate->arena,
                               decision.text, decision.environment, err)
               ? GATE_RAN_OUTSIDE
               : GATE_CLOSED;
}
