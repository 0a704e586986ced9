#include "lib/command/excluded.h"

#include "lib/command/pattern.h"
#include "lib/command/plain_command.h"

#include <fnmatch.h>
#include <stdint.h>
#include <string.h>

/*
 * The wrappers that rules look through, with the options that make them do nothing else. nohup is
 * not among them, as it may write through a link named nohup.out.
 */
static const struct {
    const char *name;
    const char *options; /* a pattern for fnmatch */
    const char *valued;  /* the options whose value is the next word */
    bool has_operand;
} wrappers[] = {
    {"timeout", "@(--foreground|--preserve-status|--signal=*|--kill-after=*)", "-k -s", true},
    {"nice", "-?(n|-adjustment=)+([0-9])", "-n", false},
    {"stdbuf", "-[ioe]+([0-9LKM])", "-i -o -e", false},
    {"time", "-p", "", false},
    {"command", "", "", false},
};

struct draft {
    struct arena *arena;
    program_finder *find;
    void *context;
    string_list pieces;
    struct exclusion result;
};

/* The number of the word after the wrapper at `at`; or `at`, if that is no wrapper. */
static size_t skip_wrapper(const word_list *words, size_t at)
{
    for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
        size_t next = at + 1;
        if (strcmp(words->items[at].source, wrappers[i].name) != 0)
            continue;
        for (; next < words->count && words->items[next].text[0] == '-'; next++) {
            const char *option = words->items[next].text;
            if (script_is_one_of(option, wrappers[i].valued))
                next++;
            else if (fnmatch(wrappers[i].options, option, FNM_EXTMATCH) != 0)
                return at;
        }
        next += wrappers[i].has_operand;
        return next < words->count ? next : at;
    }
    return at;
}

static void obstruct(struct draft *draft, const char *problem, const char *what)
{
    if (!draft->result.obstacle)
        draft->result.obstacle = arena_printf(draft->arena, "\"%.200s\" %s", what, problem);
}

static void add(struct draft *draft, const char *piece)
{
    VEC_PUSH(draft->arena, &draft->pieces, piece);
}

static void add_word(struct draft *draft, const struct word *word, bool is_program)
{
    const char *value = word->value;

    if (!value || word->guessed || word->wild)
        obstruct(draft, "is for the shell to expand; write it out, or quote it", word->source);
    else if (is_program && script_is_one_of(value, "cd pushd popd"))
        obstruct(draft, "changes the folder", value);
    else if (is_program && strstr(value, "/../"))
        obstruct(draft, "leaves the folder that it names", value);
    else if (is_program && !(value = draft->find(draft->context, value)))
        obstruct(draft, "is no program in a folder that the sandbox cannot write", word->value);
    else
        add(draft, words_quote(draft->arena, value));
}

static void add_words(struct draft *draft, const word_list *words, size_t first, bool leads)
{
    size_t program = 0;

    for (size_t i = 0; i < words->count; i++) {
        const struct word *word = &words->items[i];
        bool is_program = i == program;
        if (is_program && i < first)
            program = skip_wrapper(words, i);
        /* At the start of a pipeline "time" is bash's own word, and "command" always is. */
        if (i == 0 && i < first && leads && !strcmp(word->source, "time")) {
            add(draft, program > 1 ? "time -p" : "time");
            i = program - 1;
        } else if (!is_program || i == first || strcmp(word->source, "command") != 0) {
            add_word(draft, word, is_program);
        }
    }
}

static void add_redirection(struct draft *draft, const struct redirection *redirection)
{
    const char *target = redirection->target.source;

    if (redirection->kind == REDIRECT_DESCRIPTOR
            ? !script_is_one_of(target, "0 1 2 -")
            : redirection->kind == REDIRECT_TEXT || strcmp(target, "/dev/null") != 0)
        obstruct(draft, "is a redirection",
                 arena_printf(draft->arena, "%s%s", redirection->sign, target));
    add(draft, arena_printf(draft->arena, "%s%s", redirection->sign, target));
}

/* A blank within a word becomes a character that only "*" matches. */
static const char *glued_subject(struct arena *arena, const word_list *words, size_t first)
{
    string_list glued = {0};

    for (size_t i = first; i < words->count; i++) {
        char *word = arena_strdup(arena, words->items[i].source);
        for (char *blank = word; (blank = strchr(blank, ' '));)
            *blank = '\t';
        VEC_PUSH(arena, &glued, word);
    }
    return words_join(arena, &glued);
}

/* Unless a pattern quotes, its blanks stand between words: "x * -n" must not match `x a\ -n`. */
static const struct policy_text *find_rule(struct arena *arena, const policy_list *rules,
                                           const word_list *words, size_t first)
{
    const char *written = pattern_subject(arena, words, first, SPELLED_AS_WRITTEN);
    const char *glued = glued_subject(arena, words, first);

    VEC_EACH (rule, rules)
        if (pattern_matches(pattern_of_rule(arena, rule->text),
                            strpbrk(rule->text, "'\"\\") ? written : glued))
            return rule;
    return NULL;
}

/* Sets `first` to the number of the word at which the matching command starts. */
static const struct policy_text *match(struct arena *arena, const policy_list *rules,
                                       const word_list *words, size_t *first)
{
    for (size_t before = SIZE_MAX; *first < words->count && *first != before;) {
        const struct policy_text *rule = find_rule(arena, rules, words, *first);
        before = *first;
        if (rule)
            return rule;
        *first = skip_wrapper(words, *first);
    }
    return NULL;
}

static void add_command(struct draft *draft, const struct simple_command *command, size_t first,
                        const char *joint)
{
    if (command->assignments.count)
        obstruct(draft, "sets a variable", command->assignments.items[0].source);
    if (draft->pieces.count)
        add(draft, joint);
    add_words(draft, &command->words, first, !script_is_one_of(joint, "| |&"));
    VEC_EACH (redirection, &command->redirections)
        add_redirection(draft, redirection);
}

struct exclusion excluded_match(struct arena *arena, const policy_list *rules, const char *text,
                                const char *home, program_finder *find, void *context)
{
    struct draft draft = {.arena = arena, .find = find, .context = context};
    const char *joint = ";";
    string_list variables = {0};
    struct script script;

    if (home)
        VEC_PUSH(arena, &variables, arena_printf(arena, "HOME=%s", home));
    script_read(&script, arena, text, NULL, &variables);
    if (!script.plain)
        draft.result.obstacle = "it has a substitution, a group or other syntax than a plain chain";
    for (size_t i = 0; i < script.commands.count && !script.tangled; i++) {
        const struct simple_command *command = &script.commands.items[i];
        size_t first = 0;
        const struct policy_text *rule = match(arena, rules, &command->words, &first);
        if (!draft.result.rule)
            draft.result.rule = rule;
        if (command->inner || draft.result.obstacle)
            continue;
        if (rule)
            add_command(&draft, command, first, joint);
        else
            obstruct(&draft, "matches no pattern",
                     command->words.count
                         ? pattern_subject(arena, &command->words, 0, SPELLED_AS_WRITTEN)
                         : text);
        joint = command->ending;
    }
    if (!strcmp(joint, "&"))
        add(&draft, "&");
    if (draft.result.rule && !draft.result.obstacle)
        draft.result.text = words_join(arena, &draft.pieces);
    return draft.result;
}
