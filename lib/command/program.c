#include "lib/command/program.h"

#include "lib/base/text.h"
#include "lib/command/pattern.h"
#include "lib/command/plain_command.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#define SHELLS "sh bash dash zsh ksh ash"
#define GIT_VALUED_OPTIONS                                                               \
    "-C -c --git-dir --work-tree --namespace --config-env --attr-source --super-prefix " \
    "--shallow-file"

enum {
    RULE_KEY,
    RULE_PATTERN,
    RULE_CITATION,
    RULE_FIELDS,
};

enum {
    OPTION_LIMIT = 32,
    NAME_LIMIT = 15, /* of a process, in the kernel */
};

/* Their first operand is the program that a rule would name. Each column is a pattern. */
static const struct interpreter {
    const char *name;
    const char *valued; /* options whose value is the next word */
    const char *code;   /* options that stand in for a script */
} interpreters[] = {
    {"?(ba|da|z|k|a)sh", "@([-+]*([a-zA-Z])[oO]|--rcfile|--init-file)", ""},
    {"python*([0-9.])", "@(-*([a-zA-Z])[WX]|--check-hash-based-pycs)", "-*([a-zA-Z])c"},
    {"@(node?(js)|bun)", "@(-[rC]|--require|--import|--?(experimental-)loader|--conditions)",
     "@(-[ep]|--eval|--print)"},
    {"perl*([0-9.])", "-I", "-*([a-z])[eE]"},
    {"ruby*([0-9.])", "-[ICEr]", "-*([a-z])e"},
    {"php*([0-9.])", "-[cdz]", "-r"},
    {"@(ld-*.so*|ld.so)", "--@(library-path|preload|audit|argv0|inhibit-rpath|glibc-hwcaps-*)", ""},
    {"busybox", "", ""},
};

static const char *first_word(const struct program_call *program)
{
    return program->arguments.count ? program->arguments.items[0] : "";
}

static const char *line_of(struct arena *arena, const char *name, const string_list *words,
                           size_t first)
{
    size_t size = strlen(name) + 1;

    for (size_t i = first; i < words->count; i++)
        size += strlen(words->items[i]) + 1;
    char *line = arena_alloc(arena, size);
    char *end = stpcpy(line, name);
    for (size_t i = first; i < words->count; i++)
        end = stpcpy(stpcpy(end, " "), words->items[i]);
    return line;
}

/* For the program `path`, whose arguments are the words from `first` on. */
static void add_spellings(string_list *lines, struct arena *arena, const char *path,
                          const string_list *words, size_t first)
{
    const char *name = basename(path);
    size_t command = first;

    VEC_PUSH(arena, lines, line_of(arena, name, words, first));
    if (name != path)
        VEC_PUSH(arena, lines, line_of(arena, path, words, first));
    if (!strncmp(name, "git-", strlen("git-")))
        VEC_PUSH(
            arena, lines,
            line_of(arena, arena_printf(arena, "git %s", name + strlen("git-")), words, first));
    while (!strcmp(name, "git") && command < words->count && words->items[command][0] == '-')
        command += 1 + script_is_one_of(words->items[command], GIT_VALUED_OPTIONS);
    if (command > first)
        VEC_PUSH(arena, lines, line_of(arena, name, words, command));
}

static bool fits(const char *pattern, const char *word)
{
    return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

static size_t find_operand(const struct interpreter *interpreter, const string_list *words)
{
    for (size_t i = 1; i < words->count; i++) {
        const char *word = words->items[i];
        if (word[0] != '-' && word[0] != '+')
            return i;
        /* A pattern's cost grows faster than the word. */
        if (strlen(word) > OPTION_LIMIT)
            continue;
        if (fits(interpreter->code, word))
            return 0;
        i += fits(interpreter->valued, word);
    }
    return 0;
}

/* The place among the arguments of what a known interpreter is to run, or 0. */
static size_t find_script(const struct program_call *program)
{
    const char *name = basename(*program->path ? program->path : first_word(program));

    for (size_t i = 0; strlen(name) <= NAME_MAX && i < COUNT_OF(interpreters); i++)
        if (fits(interpreters[i].name, name) && !program_as_shell(program).command)
            return find_operand(&interpreters[i], &program->arguments);
    return 0;
}

/* After "#!", the kernel names the process for the script, whatever the interpreter is. */
size_t program_script(const struct program_call *program)
{
    for (size_t i = 0; program->name && i < program->arguments.count; i++)
        if (!strncmp(basename(program->arguments.items[i]), program->name, NAME_LIMIT))
            return i ?: find_script(program);
    return find_script(program);
}

string_list program_spellings(struct arena *arena, const struct program_call *program)
{
    const string_list *words = &program->arguments;
    size_t script = words->count ? program_script(program) : 0;
    string_list lines = {0};

    if (script)
        add_spellings(&lines, arena, words->items[script], words, script + 1);
    if (script && program->script_path)
        add_spellings(&lines, arena, program->script_path, words, script + 1);
    add_spellings(&lines, arena, first_word(program), words, 1);
    if (*program->path && strcmp(program->path, first_word(program)) != 0)
        add_spellings(&lines, arena, program->path, words, 1);
    return lines;
}

bool program_is_one_of(const struct program_call *program, const char *names)
{
    size_t script = find_script(program);

    return script_is_one_of(basename(first_word(program)), names) ||
           script_is_one_of(basename(program->path), names) ||
           (script && script_is_one_of(basename(program->arguments.items[script]), names));
}

struct shell_use program_as_shell(const struct program_call *program)
{
    const string_list *words = &program->arguments;
    bool has_command = false;
    size_t i = 1;

    if (!script_is_one_of(basename(program->path), SHELLS) &&
        !script_is_one_of(basename(first_word(program)), SHELLS))
        return (struct shell_use){0};
    for (size_t taken; i < words->count && (taken = words_long_option(words->items[i]));)
        i += taken;
    for (; i < words->count && (words->items[i][0] == '-' || words->items[i][0] == '+'); i++) {
        const char *word = words->items[i];
        has_command |= word[1] != '-' && strchr(word, 'c');
        i += word[1] != '-' && strpbrk(word, "oO");
    }
    return (struct shell_use){true, has_command && i < words->count ? words->items[i] : NULL,
                              !has_command && i >= words->count};
}

static void add_rules(string_list *texts, struct arena *arena, const char *key,
                      const policy_list *rules)
{
    VEC_EACH (rule, rules) {
        /* In commands.ask, these two are about commands that leave the sandbox. */
        if (rule->origin.dialect == DIALECT_PERMISSION ||
            (!strcmp(key, "ask") && script_is_one_of(rule->text, "Bash Bash(*)")))
            continue;
        VEC_PUSH(arena, texts, key);
        VEC_PUSH(arena, texts, pattern_of_rule(arena, rule->text));
        VEC_PUSH(arena, texts,
                 arena_printf(arena, "\"%.200s\" in commands.%s (%s)", rule->text, key,
                              rule->origin.source));
    }
}

string_list program_rules(struct arena *arena, const struct policy *policy)
{
    string_list texts = {0};

    add_rules(&texts, arena, "deny", &policy->denied_commands);
    add_rules(&texts, arena, "ask", &policy->asked_commands);
    return texts;
}

/* Claude Code starts each step with this, which removes nothing. */
static bool is_bare_removal(const char *line)
{
    const char *name = basename(line);

    return !strcmp(name, "rm -f") && strchr(line, ' ') > name;
}

static const char *first_match(const char *pattern, const string_list *lines)
{
    VEC_EACH (line, lines)
        if (pattern_matches(pattern, *line) && !is_bare_removal(*line))
            return *line;
    return NULL;
}

static bool is_approved(const char *line, const string_list *approvals)
{
    VEC_EACH (approval, approvals)
        if (!strcmp(*approval, line) || pattern_matches(*approval, line))
            return true;
    return false;
}

struct program_match program_match(struct arena *arena, const string_list *rules,
                                   const struct program_call *program, const string_list *approvals)
{
    string_list lines = rules->count ? program_spellings(arena, program) : (string_list){0};

    for (size_t i = 0; i + RULE_FIELDS <= rules->count; i += RULE_FIELDS) {
        const char *const *rule = rules->items + i;
        const char *line = first_match(rule[RULE_PATTERN], &lines);
        bool asks = !strcmp(rule[RULE_KEY], "ask");
        if (line && !(asks && is_approved(line, approvals)))
            return (struct program_match){arena_printf(arena, "\"%s\" matches %s",
                                                       text_first_words(arena, line, 200),
                                                       rule[RULE_CITATION]),
                                          line, asks};
    }
    return (struct program_match){0};
}

string_list program_approvals(struct arena *arena, const struct policy *policy, const char *text,
                              const string_list *variables)
{
    string_list approvals = {0};
    string_list rules = {0};
    struct script script;

    add_rules(&rules, arena, "ask", &policy->asked_commands);
    if (!text || !rules.count)
        return approvals;
    if (string_list_has(&rules, "*"))
        VEC_PUSH(arena, &approvals, "*");
    script_read(&script, arena, text, NULL, variables);
    VEC_EACH (command, &script.commands) {
        struct program_call program = {.path = ""};
        VEC_EACH (word, &command->words)
            VEC_PUSH(arena, &program.arguments,
                     word->value && !word->wild && !word->guessed ? word->value : "*");
        if (!program_match(arena, &rules, &program, &(string_list){0}).reason ||
            !strcmp(first_word(&program), "*"))
            continue;
        string_list lines = program_spellings(arena, &program);
        VEC_EACH (line, &lines)
            VEC_PUSH(arena, &approvals, *line);
    }
    return approvals;
}
