#include "lib/startup/expansion.h"

#include "lib/base/path.h"
#include "lib/credentials/environment.h"
#include "lib/credentials/names.h"
#include "lib/fs/recorder.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    STEP_LIMIT = 4096, /* for one word; results past it are left out */
    DEPTH_LIMIT = 64,
    WORK_LIMIT = 128 << 20,
    STEP_COST = 64, /* besides one for each byte that a step copies */
};

struct search {
    struct expander *expander;
    size_t steps;
    int depth;
    bool tainted; /* an untrusted file's definition was used */
};

/* Where a text stands: it sees only the definitions before it. */
struct place {
    struct source source;
    size_t definitions;
};

static void expand(struct search *search, string_list *results, const char *text,
                   struct place place);

bool expander_spend(struct expander *expander, size_t cost)
{
    return (expander->spent += cost) <= WORK_LIMIT;
}

static bool step(struct search *search, size_t bytes)
{
    /* A flood of values must not crowd out the true one unnoticed. */
    if (search->tainted && (search->steps >= STEP_LIMIT - 1 || search->depth > DEPTH_LIMIT - 1))
        expander_spend(search->expander, WORK_LIMIT);
    return ++search->steps <= STEP_LIMIT && bytes < PATH_MAX &&
           expander_spend(search->expander, STEP_COST + bytes);
}

size_t expansion_name_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return isdigit((unsigned char)text[0]) ? 0 : length;
}

bool expansion_is_in_home(const char *word)
{
    return !strncmp(word, "~/", 2) || !strncmp(word, "$HOME/", strlen("$HOME/")) ||
           !strncmp(word, "${HOME}/", strlen("${HOME}/"));
}

char *expansion_bare(struct arena *arena, const char *text, size_t length)
{
    char *bare = arena_alloc(arena, length + 1);

    for (size_t at = 0, kept = 0; at < length; at++)
        if (text[at] != '"' && text[at] != '\'')
            bare[kept++] = text[at];
    return bare;
}

/* The bracket or brace that closes the one at `open`, or the end. `comma` gets the first in it. */
static const char *find_closer(const char *open, const char **comma)
{
    int depth = 0;

    for (; *open; open++) {
        depth += (*open == '(' || *open == '{') - (*open == ')' || *open == '}');
        if (!depth)
            break;
        if (*open == ',' && depth == 1 && comma && !*comma)
            *comma = open;
    }
    return open;
}

static void expand_each(struct search *search, string_list *results, char *words,
                        struct place place)
{
    for (const char *word; (word = strsep(&words, " \t\n"));)
        if (*word)
            expand(search, results, word, place);
}

/* Drops the values from `first` on that an untrusted text may not see. */
static void withhold(const struct search *search, string_list *values, size_t first,
                     const char *name, bool only_paths)
{
    size_t kept = first;

    for (size_t i = first; i < values->count; i++)
        if ((!only_paths || values->items[i][0] == '/') &&
            credentials_fate(search->expander->policy, name, values->items[i]) == FATE_KEPT)
            values->items[kept++] = values->items[i];
    values->count = kept;
}

static void add_defined(struct search *search, string_list *values, const char *name,
                        struct place place)
{
    struct arena *arena = search->expander->arena;

    if (!expander_spend(search->expander, place.definitions))
        return;
    for (size_t i = place.definitions; i-- > 0 && search->steps < STEP_LIMIT;) {
        const struct definition *each = &search->expander->definitions.items[i];
        const struct shell_word *word = &each->value;
        if (each->name[0] != name[0] || strcmp(each->name, name) != 0 ||
            !step(search, word->to - word->from))
            continue;
        char *text =
            word->quoted && each->lexing
                ? lexer_unquote(each->lexing, each->passage, word->from, word->to)->text
                : arena_strndup(arena, each->passage->text + word->from, word->to - word->from);
        size_t length = strlen(text);
        size_t first = values->count;
        struct place own = {each->source, i};
        bool is_foreign = each->source.path != place.source.path;
        search->tainted |= each->source.untrusted;
        if (each->is_literal)
            VEC_PUSH(arena, values, text);
        else if (text[0] == '(' && text[length - 1] == ')' && !(each->lexing && each->lexing->fish))
            expand_each(search, values, expansion_bare(arena, text + 1, length - 2), own);
        else
            expand(search, values, text, own);
        /* Another file may be a hidden one. */
        if (place.source.untrusted)
            withhold(search, values, first, name, is_foreign);
        if (each->is_loop && !is_foreign)
            break;
    }
}

/* A file finds its neighbours beside its link, or beside what that leads to. */
static void add_own_folder(struct search *search, string_list *values, const char *file)
{
    struct arena *arena = search->expander->arena;
    char real[PATH_MAX];

    VEC_PUSH(arena, values, path_parent(arena, file));
    if (realpath(file, real) && strcmp(real, file) != 0)
        VEC_PUSH(arena, values, path_parent(arena, real));
}

/* `text` is a name, and what follows it in the braces if it has any. */
static void add_parameter(struct search *search, string_list *values, const char *text,
                          struct place place)
{
    struct expander *expander = search->expander;
    const char *name = arena_strndup(expander->arena, text, expansion_name_length(text));
    const char *rest = text + strlen(name);
    const char *given = recorder_variable(expander->recorder, expander->environment, name);

    if (text[0] == '0' || !strcmp(name, "BASH_SOURCE") || !strncmp(text, "(%)", 3) ||
        !strncmp(text, "${(%)", 5)) {
        add_own_folder(search, values, place.source.path);
        return;
    }
    if ((text[0] && strchr("123456789@*", text[0])) || !strcmp(name, "argv")) {
        VEC_PUSH(expander->arena, values, EXPANSION_ARGUMENT);
        return;
    }
    if (!strcmp(name, "HOME"))
        given = expander->home;
    else
        add_defined(search, values, name, place);
    if (given)
        VEC_PUSH(expander->arena, values, given);
    if (given && place.source.untrusted)
        withhold(search, values, values->count - 1, name, false);
    rest += *rest == ':';
    if (*rest == '-' || *rest == '=')
        expand(search, values, rest + 1, place);
    else if (!values->count && !strcmp(name, "XDG_CONFIG_HOME"))
        expand(search, values, "~/.config", place);
    else if (!values->count && !strcmp(name, "__fish_config_dir"))
        expand(search, values, "$XDG_CONFIG_HOME/fish", place);
}

/* `text` is a command. One that lists files gives its operands, which may be folders. */
static void add_output(struct search *search, string_list *values, char *text, struct place place)
{
    size_t length = strcspn(text, " ");

    if (strstr(text, "dirname")) {
        add_own_folder(search, values, place.source.path);
    } else if (credential_word_is(text, length, "LS FIND ECHO RUN-PARTS REALPATH READLINK")) {
        char *operands =
            expansion_bare(search->expander->arena, text + length, strcspn(text + length, "|;>"));
        for (const char *word; (word = strsep(&operands, " "));)
            if (*word && strchr("/~$", *word))
                expand(search, values, word, place);
    }
}

/* Expands what starts at `at`, which is "$", "(" or "{". Returns where the text goes on. */
static const char *expand_part(struct search *search, string_list *values, const char *at,
                               struct place place)
{
    struct arena *arena = search->expander->arena;
    const char *open = at + (*at == '$');
    const char *comma = NULL;

    if (*open != '(' && *open != '{') {
        size_t length = expansion_name_length(open) ?: (size_t)(*open != '\0');
        add_parameter(search, values, arena_strndup(arena, open, length), place);
        return open + length;
    }
    const char *close = find_closer(open, &comma);
    char *inner = arena_strndup(arena, open + 1, (size_t)(close - open - 1));
    if (*open == '(') {
        add_output(search, values, inner, place);
    } else if (*at == '$') {
        add_parameter(search, values, inner, place);
    } else if (comma) {
        expand(search, values, arena_strndup(arena, inner, (size_t)(comma - open - 1)), place);
        expand(search, values, arena_printf(arena, "{%s}", inner + (comma - open)), place);
    } else {
        expand(search, values, inner, place);
    }
    close += *close != '\0';
    /* What ends a word in brackets with no "$" is one of zsh's qualifiers, as in "*.zsh(N)". */
    if (*at == '(' && !*close && !values->count)
        VEC_PUSH(arena, values, "");
    return close;
}

static void expand(struct search *search, string_list *results, const char *text,
                   struct place place)
{
    struct arena *arena = search->expander->arena;
    string_list values = {0};
    string_list rests = {0};

    if (search->depth > DEPTH_LIMIT || !step(search, strnlen(text, PATH_MAX)))
        return;
    if (text[0] == '~' && (!text[1] || text[1] == '/'))
        text = arena_printf(arena, "$HOME%s", text + 1);
    int plain = (int)strcspn(text, "$({");
    if (!text[plain]) {
        VEC_PUSH(arena, results, text);
        return;
    }
    search->depth++;
    expand(search, &rests, expand_part(search, &values, text + plain, place), place);
    search->depth--;
    if (!values.count)
        VEC_PUSH(arena, &values, EXPANSION_UNKNOWN);
    VEC_EACH (value, &values)
        VEC_EACH (rest, &rests)
            if (step(search, (size_t)plain + strlen(*value) + strlen(*rest)))
                VEC_PUSH(arena, results,
                         arena_printf(arena, "%.*s%s%s", plain, text, *value, *rest));
}

string_list expander_expand(struct expander *expander, const char *text, struct source *source)
{
    struct search search = {.expander = expander};
    string_list results = {0};

    expand(&search, &results, text, (struct place){*source, expander->definitions.count});
    source->untrusted |= search.tainted;
    return results;
}

string_list expander_values(struct expander *expander, const char *name)
{
    string_list all = {0};
    string_list known = {0};

    add_defined(&(struct search){.expander = expander}, &all, name,
                (struct place){{"/", false}, expander->definitions.count});
    VEC_EACH (value, &all)
        if (!strpbrk(*value, EXPANSION_UNKNOWN EXPANSION_ARGUMENT))
            VEC_PUSH(expander->arena, &known, *value);
    return known;
}
