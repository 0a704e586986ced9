#include "shell/supervisor/notes.h"

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/credentials/environment.h"
#include "lib/explain/journal.h"
#include "lib/explain/ports.h"
#include "lib/explain/programs.h"
#include "lib/host/host_rules.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

enum {
    NOTE_LIMIT = 5, /* within BURST_MS */
    BURST_MS = 1000,
    KEPT_LIMIT = 64,
    ATTEMPT_LIMIT = 256,
};

void notes_start(struct notes *notes, const struct policy *policy, const struct caller *caller,
                 struct records *records, const char *run, const char *text)
{
    *notes = (struct notes){
        .policy = policy, .caller = caller, .records = records, .run = run, .text = text};
}

/* An enrolled account's refusals are in the audit log. */
static const char *journal_home(const struct notes *notes)
{
    const char *home = variables_get(&notes->caller->environment, "HOME");

    return home && home[0] == '/' && !notes->policy->enrolled ? home : NULL;
}

bool notes_record(const struct notes *notes, const char *line)
{
    struct arena arena = {0};
    struct host_target target;
    const char *rule = journal_parse_notice(&target, line);

    if (!strncmp(line, "blocked ", strlen("blocked ")) &&
        refusal_is_ignored(notes->policy, notes->caller->command, line))
        return false;
    if (rule && journal_home(notes))
        journal_add_host(&arena, journal_home(notes), &target, rule);
    arena_free(&arena);
    /* Nothing went wrong, so only sbxctl learn wants to hear of it. */
    return !rule || strcmp(rule, HOST_LET_THROUGH_REASON) != 0 ||
           variables_get(&notes->caller->environment, HOST_LET_THROUGH_VARIABLE);
}

/* Prints the note, once for each path, and keeps it for sbxctl learn and the audit log. */
static void tell(struct notes *notes, struct arena *arena, const struct refusal *refusal)
{
    const char *note = refusal_note(arena, notes->policy, refusal);

    if (string_list_has(&notes->named, refusal->path) ||
        refusal_is_ignored(notes->policy, notes->caller->command, note))
        return;
    if (!refusal->is_unsure)
        records_file(notes->records, notes->run, notes->step ?: notes->run,
                     refusal->access == ACCESS_READ ? "read" : "write", refusal->path,
                     refusal->rule, refusal->grant);
    if (notes->in_burst == NOTE_LIMIT)
        return;
    notes->in_burst++;
    if (notes->named.count < KEPT_LIMIT)
        VEC_PUSH(&notes->arena, &notes->named, arena_strdup(&notes->arena, refusal->path));
    log_line("%s", note);
    if (journal_home(notes))
        journal_add_file(arena, journal_home(notes), refusal);
}

/* False if the write would have failed with no sandbox too. */
static bool explain(struct refusal *refusal, struct arena *arena, const struct plan *plan,
                    const struct file_report *report)
{
    bool is_ours = report->reason[0] || report->outcome[0];

    *refusal = (struct refusal){.access = report->access,
                                .path = report->path,
                                .rule = report->reason[0] ? report->reason : "it is read-only"};
    if (!report->reason[0])
        is_ours |=
            refusal_find(refusal, arena, plan,
                         &(struct attempt){report->access, report->path, false}, VANTAGE_DISCREET);
    refusal->outcome = report->outcome[0] ? report->outcome : NULL;
    refusal->yields = report->yields;
    return is_ours;
}

void notes_report(struct notes *notes, const struct plan *plan, const struct file_report *report,
                  bool at_prompt)
{
    struct arena arena = {0};
    struct refusal refusal;

    /* Python tries this beside each module that it imports, and does without. */
    if (report->kind == REPORT_QUIET && strstr(report->path, "/__pycache__"))
        return;
    if (report->kind == REPORT_QUIET && !at_prompt) {
        struct file_report kept = *report;
        if (notes->quiet.count == KEPT_LIMIT)
            return;
        kept.path = arena_strdup(&notes->arena, kept.path);
        kept.reason = arena_strdup(&notes->arena, kept.reason);
        kept.outcome = "";
        VEC_PUSH(&notes->arena, &notes->quiet, kept);
        return;
    }
    if (!clock_until(notes->burst_start + BURST_MS)) {
        notes->burst_start = clock_now();
        notes->in_burst = 0;
        /* Someone who types the line again wants to be told again. */
        if (at_prompt) {
            arena_free(&notes->arena);
            notes->named = (string_list){0};
        }
    }
    if (explain(&refusal, &arena, plan, report))
        tell(notes, &arena, &refusal);
    arena_free(&arena);
}

static bool is_name_part(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* Whether the text has the name as a word, other than to set it. */
static bool mentions(const char *text, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = text; length && (at = strstr(at, name)); at++)
        if ((at == text || !is_name_part(at[-1])) && !is_name_part(at[length]) && at[length] != '=')
            return true;
    return false;
}

static void explain_variables(const struct notes *notes, struct arena *arena,
                              const struct plan *plan, const struct call_plan *call,
                              const char *errors)
{
    const string_list *given = &notes->caller->environment;
    const char *text = notes->caller->command ?: "";
    string_list removed = {0};
    string_list named = {0};

    VEC_EACH (entry, given) {
        const char *name = arena_strndup(arena, *entry, strcspn(*entry, "="));
        const char *value = variables_get(&(string_list){entry, 1, 1}, name);
        if (value && credentials_fate(notes->policy, name, value) == FATE_REMOVED)
            VEC_PUSH(arena, &removed, name);
    }
    VEC_EACH (name, &plan->withheld)
        VEC_PUSH(arena, &removed, *name);
    VEC_EACH (name, &removed) {
        if (named.count == NOTE_LIMIT || string_list_has(&named, *name) ||
            (!mentions(text, *name) && !mentions(errors, *name)) ||
            variables_get(&call->environment, *name))
            continue;
        const char *note =
            credentials_explain(arena, notes->policy, *name, variables_get(given, *name) ?: "");
        VEC_PUSH(arena, &named, *name);
        if (!refusal_is_ignored(notes->policy, notes->caller->command, note))
            log_line("%s", note);
    }
}

/* Whether the command has named the path, or was refused something in it or on the way to it. */
static bool concerns(const struct notes *notes, const char *errors, const string_list *refused,
                     const char *path)
{
    VEC_EACH (each, refused)
        if (path_within(*each, path) || path_within(path, *each))
            return true;
    return strstr(notes->caller->command ?: "", path) || strstr(errors, path);
}

static void greet_first_login(const struct policy *policy, const struct plan *plan)
{
    struct arena arena = {0};
    const char *mark = path_join(&arena, path_parent(&arena, plan->private_home), "greeted");
    size_t hosts = policy->allowed_domains.count;

    if (mknod(mark, S_IFREG | 0600, 0) == 0) {
        log_line("this is a sandbox: you can write %s, /tmp and a private home",
                 plan->workspace ?: "no workspace,");
        log_line("you can reach %s, and have no sudo; sbxctl status says more",
                 hosts ? "only allowed hosts" : "no host");
    }
    arena_free(&arena);
}

void notes_greet(const struct policy *policy, const struct plan *plan, const struct call_plan *call)
{
    if (policy->login_account && plan->private_home)
        greet_first_login(policy, plan);
    VEC_EACH (hint, &call->hints)
        if (!hint->path || path_within(call->folder, hint->path))
            log_line("%s", hint->text);
}

void notes_explain_programs(const struct notes *notes, const struct plan *plan, const char *errors,
                            int code, pid_t init)
{
    struct arena arena = {0};
    const char *command = notes->caller->command;
    string_list lines = programs_explain(&arena, notes->policy, plan, notes->text, errors, code);
    const char *port =
        ports_reach_note(&arena, arena_printf(&arena, "%s\n%s", errors, notes->text ?: ""),
                         arena_printf(&arena, "/proc/%d", init));

    if (port)
        VEC_PUSH(&arena, &lines, port);
    VEC_EACH (line, &lines)
        if (!refusal_is_ignored(notes->policy, command, *line))
            log_line("%s", *line);
    arena_free(&arena);
}

void notes_explain(struct notes *notes, const struct plan *plan, const struct call_plan *call,
                   const char *errors)
{
    struct arena arena = {0};
    attempt_list attempts = {0};
    struct refusal refusal;

    if (!clock_until(notes->burst_start + BURST_MS))
        notes->in_burst = 0;
    VEC_EACH (report, &notes->quiet)
        if (explain(&refusal, &arena, plan, report))
            tell(notes, &arena, &refusal);
    attempts_from_errors(&attempts, &arena, errors, plan->folder);
    if (attempts.count > ATTEMPT_LIMIT / 2)
        attempts.count = ATTEMPT_LIMIT / 2;
    if (notes->text)
        attempts_from_text(&attempts, &arena, notes->text, plan);
    for (size_t i = 0; i < attempts.count && i < ATTEMPT_LIMIT; i++)
        if (refusal_find(&refusal, &arena, plan, &attempts.items[i], VANTAGE_DISCREET))
            tell(notes, &arena, &refusal);
    explain_variables(notes, &arena, plan, call, errors);
    VEC_EACH (hint, &call->hints)
        if (!hint->path || concerns(notes, errors, &notes->named, hint->path))
            log_line("%s", hint->text);
    arena_free(&arena);
}
