#include "lib/command/rules.h"

#include "lib/base/text.h"
#include "lib/base/variables.h"
#include "lib/command/critical.h"
#include "lib/command/harness_wrapper.h"
#include "lib/command/pattern.h"
#include "lib/command/program.h"
#include "lib/credentials/environment.h"

#include <string.h>

/* Quoting, a variable or a path before the program's name do not get a command past a rule. */
static string_list spellings_of(struct arena *arena, const struct simple_command *command)
{
    const word_list *words = &command->words;
    string_list spellings = {0};

    for (enum spelled each = SPELLED_AS_WRITTEN; words->count && each <= SPELLED_EXPANDED; each++) {
        VEC_PUSH(arena, &spellings, pattern_subject(arena, words, 0, each));
        VEC_PUSH(arena, &spellings,
                 arena_printf(arena, "%s%s%s", script_program(command), words->count > 1 ? " " : "",
                              pattern_subject(arena, words, 1, each)));
    }
    struct program_call program = {.path = ""};
    VEC_EACH (word, words)
        VEC_PUSH(arena, &program.arguments, word->value ?: word->text);
    string_list lines = words->count ? program_spellings(arena, &program) : (string_list){0};
    VEC_EACH (line, &lines)
        VEC_PUSH(arena, &spellings, *line);
    return spellings;
}

struct pending_approval {
    struct arena *arena;
    const struct command_case *given;
    struct script script;
    struct harness_wrapper wrapper;
    bool claude_calls; /* so all but the model's text is Claude Code's own, as a hook is */
    const char *key;
    VEC(struct policy_text) rules;
    string_list patterns;
};

static const char *cite(const struct pending_approval *pending_approval, size_t index,
                        const char *subject)
{
    const struct policy_text *rule = &pending_approval->rules.items[index];

    return arena_printf(pending_approval->arena, "\"%s\" matches \"%.200s\" in %s (%s)",
                        text_first_words(pending_approval->arena, subject, 200), rule->text,
                        pending_approval->key, rule->origin.source);
}

static bool applies(const struct pending_approval *pending_approval, size_t rule, bool models)
{
    return models || !pending_approval->claude_calls ||
           pending_approval->rules.items[rule].origin.dialect != DIALECT_PERMISSION;
}

static const char *match_command(const struct pending_approval *pending_approval, size_t index)
{
    const struct simple_command *command = &pending_approval->script.commands.items[index];
    bool models = harness_wrapper_holds(&pending_approval->wrapper, index);

    if (pending_approval->wrapper.model_text && !models && harness_wrapper_is_set_up(command))
        return NULL;
    string_list spellings = spellings_of(pending_approval->arena, command);
    for (size_t i = 0; i < pending_approval->rules.count; i++) {
        if (!applies(pending_approval, i, models))
            continue;
        VEC_EACH (spelling, &spellings)
            if (pattern_matches(pending_approval->patterns.items[i], *spelling))
                return cite(pending_approval, i, spellings.items[0]);
    }
    return NULL;
}

/* A pattern such as "curl * | sh" is about more than one command. */
static const char *match_whole(const struct pending_approval *pending_approval, const char *text,
                               bool models)
{
    for (size_t i = 0; text && i < pending_approval->rules.count; i++)
        if (strpbrk(pending_approval->patterns.items[i], "|&;<>=") &&
            applies(pending_approval, i, models) &&
            pattern_matches(pending_approval->patterns.items[i], text))
            return cite(pending_approval, i, text);
    return NULL;
}

/* The reason, if a rule matches. */
static const char *match(struct pending_approval *pending_approval, const char *key,
                         const policy_list *rules, bool skips_blanket)
{
    const char *model_text = pending_approval->wrapper.model_text;
    const char *reason = NULL;

    pending_approval->key = key;
    pending_approval->rules.count = pending_approval->patterns.count = 0;
    VEC_EACH (rule, rules) {
        if (skips_blanket && script_is_one_of(rule->text, "Bash Bash(*)"))
            continue;
        VEC_PUSH(pending_approval->arena, &pending_approval->rules, *rule);
        VEC_PUSH(pending_approval->arena, &pending_approval->patterns,
                 pattern_of_rule(pending_approval->arena, rule->text));
    }
    if (!pending_approval->rules.count)
        return NULL;
    if (pending_approval->script.tangled)
        return arena_printf(pending_approval->arena,
                            "it is nested too deeply to be checked against %s (%s)", key,
                            pending_approval->rules.items[0].origin.source);
    for (size_t i = 0; i < pending_approval->script.commands.count && !reason; i++)
        reason = match_command(pending_approval, i);
    if (!reason && !(model_text && pending_approval->claude_calls))
        reason = match_whole(pending_approval, pending_approval->given->text, false);
    return reason ?: match_whole(pending_approval, model_text, true);
}

/*
 * Claude Code sets CLAUDECODE for all that it starts. If it also runs its commands by sbxsh, then
 * what they start is inside, and the only caller that is left is Claude Code itself.
 */
static bool is_claudes_call(const string_list *variables)
{
    return variables_get(variables, "CLAUDECODE") &&
           (strstr(variables_get(variables, "CLAUDE_CODE_SHELL") ?: "", "sbxsh") ||
            strstr(variables_get(variables, "CLAUDE_CODE_SHELL_PREFIX") ?: "", "sbxsh"));
}

static const char *removal(const struct pending_approval *pending_approval)
{
    const struct command_case *given = pending_approval->given;
    const char *names[] = {given->home, given->folder, given->workspace};
    string_list places = {0};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *place = script_path(pending_approval->arena, given->folder, names[i]);
        VEC_PUSH(pending_approval->arena, &places, place ? place : "/");
    }
    const char *path =
        critical_removal(pending_approval->arena, &pending_approval->script, &places);
    return path ? arena_printf(pending_approval->arena, "it removes %.200s, a critical path", path)
                : NULL;
}

struct ruling rules_judge(struct arena *arena, const struct policy *policy,
                          const struct command_case *given)
{
    struct pending_approval pending_approval = {.arena = arena, .given = given};
    const char *reason = NULL;

    /* Most commands meet no rule, and are not even read. */
    if (given->text && (policy->denied_commands.count || policy->asked_commands.count ||
                        strstr(given->text, "rm"))) {
        /* A reason may quote what a variable holds. */
        string_list variables = credentials_scrub(arena, policy, given->variables);
        /* A command outside is given a HOME; inside, bash still finds "~" without one. */
        if (given->home)
            variables_set(&variables, arena, given->outside ? "HOME" : SCRIPT_TILDE, given->home);
        script_read(&pending_approval.script, arena, given->text, given->folder, &variables);
        /* A login account has no harness outside, so whoever sends a wrapper has made it up. */
        if (!policy->login_account || given->from_inside) {
            pending_approval.wrapper = harness_wrapper_find(arena, &pending_approval.script);
            pending_approval.claude_calls = given->from_inside
                                                ? pending_approval.wrapper.model_text ||
                                                      variables_get(given->variables, "CLAUDECODE")
                                                : is_claudes_call(given->variables);
        }
        reason = match(&pending_approval, "commands.deny", &policy->denied_commands, false);
        if (reason)
            return (struct ruling){RULING_DENY, reason};
        reason = match(&pending_approval, "commands.ask", &policy->asked_commands, !given->outside);
        reason = reason ? reason : removal(&pending_approval);
    }
    if (!reason && !policy->auto_allow.on)
        reason = arena_printf(arena, "autoAllowBashIfSandboxed is false (%s)",
                              policy->auto_allow.origin.source);
    return (struct ruling){reason ? RULING_ASK : RULING_RUN, reason};
}
