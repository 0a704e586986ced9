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

static const char *redacted(const struct command_check *check, const char *text)
{
    string_list secrets =
        credentials_secret_values(check->arena, check->policy, &check->caller->environment);

    return text_redact(check->arena, text, &secrets);
}

static const char *whole_text(const struct command_check *check)
{
    return invocation_text(check->call, check->arena, check->policy->shell.text);
}

/* An approver, and the record of a command that leaves, must show what runs. */
static void refuse_obscured(const struct command_check *check, struct decision *decision)
{
    bool shown = decision->ruling.kind == RULING_ASK ||
                 (decision->ruling.kind == RULING_RUN &&
                  (approval_hosts_are_due(check->policy, &check->call->sources) ||
                   (decision->outside && check->policy->enrolled)));
    const char *name = shown ? credentials_obscuring(check->arena, check->policy,
                                                     &check->caller->environment, whole_text(check))
                             : NULL;

    if (name)
        decision->ruling = (struct ruling){
            RULING_DENY,
            arena_printf(
                check->arena,
                "its text holds the value of %.200s, which no approver or log may be shown", name)};
}

static bool ask(const struct command_check *check, const struct decision *decision,
                struct error *err)
{
    struct approval_request request = {.kind =
                                           decision->outside ? APPROVAL_OUTSIDE : APPROVAL_COMMAND,
                                       .reason = redacted(check, decision->ruling.reason),
                                       .step = check->recorded->step.step,
                                       .folder = check->caller->folder,
                                       .command = redacted(check, whole_text(check))};

    return approval_ask_command(&request, check->arena, check->policy, &check->call->sources,
                                check->managed, err);
}

static bool admit(const struct command_check *check, const struct decision *decision,
                  struct error *err)
{
    struct error ignored; /* the command's own record still has its status */

    if (decision->ruling.kind == RULING_RUN ||
        (decision->ruling.kind == RULING_ASK && ask(check, decision, err)))
        return true;
    if (decision->ruling.kind == RULING_DENY)
        error_format(err, ERROR_REFUSED,
                     "the command is refused, and none of it has run: %s; do without it, or have "
                     "the policy changed",
                     decision->ruling.reason);
    recorded_call_verdict(check->recorded, check->records, "refused", decision->ruling.reason);
    managed_report(check->managed, EVENT_REFUSED, redacted(check, decision->ruling.reason),
                   &ignored);
    return false;
}

enum verdict command_check(struct command_check *check, struct error *err)
{
    struct command_wish wish = {.unsandboxed = check->call->unsandboxed,
                                .sources = &check->call->sources,
                                .bare = is_bare(check->call)};
    struct caller caller = *check->caller;
    struct decision decision;

    caller.command = check->call->command;
    if (!decision_make(&decision, check->arena, check->policy, &caller, wish, err))
        return COMMAND_REFUSED;
    refuse_obscured(check, &decision);
    if (!admit(check, &decision, err))
        return COMMAND_REFUSED;
    if (decision.hint)
        VEC_PUSH(check->arena, check->hints, decision.hint);
    if (!decision.outside)
        return COMMAND_INSIDE;
    recorded_call_verdict(check->recorded, check->records, "outside", decision.outside);
    /* No record, no run. */
    return managed_report(check->managed, EVENT_OUTSIDE, decision.outside, err) &&
                   outside_run(check->managed->socket < 0 ? NULL : &check->status, check->arena,
                               decision.text, decision.environment, err)
               ? COMMAND_RAN_OUTSIDE
               : COMMAND_REFUSED;
}
