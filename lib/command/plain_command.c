#include "lib/command/plain_command.h"

#include "lib/base/quote.h"

#include <string.h>

static const char blanks[] = " \t";
static const char special[] = "|&;<>()$`*?[{#~\n";

/* Each reader copies to *out, and returns where it stopped, or NULL if a shell is needed. */

static const char *read_single_quoted(const char *at, char **out)
{
    const char *end = strchr(at, '\'');

    if (!end)
        return NULL;
    *out = mempcpy(*out, at, (size_t)(end - at));
    return end + 1;
}

static const char *read_double_quoted(const char *at, char **out)
{
    for (; *at != '"'; at++) {
        if (!*at || strchr("$`", *at) || (at[0] == '\\' && at[1] == '\n'))
            return NULL;
        if (at[0] == '\\' && at[1] && strchr("$`\"\\", at[1]))
            at++;
        *(*out)++ = *at;
    }
    return at + 1;
}

static const char *read_word(const char *at, char **out)
{
    while (at && *at && !strchr(blanks, *at)) {
        if (*at == '\'') {
            at = read_single_quoted(at + 1, out);
        } else if (*at == '"') {
            at = read_double_quoted(at + 1, out);
        } else if (*at == '\\' ? !at[1] || at[1] == '\n' : strchr(special, *at) != NULL) {
            return NULL;
        } else {
            at += *at == '\\';
            *(*out)++ = *at++;
        }
    }
    return at;
}

bool words_split(string_list *words, struct arena *arena, const char *text, const char *home)
{
    char *out = arena_alloc(arena, strlen(text) + 1);

    *words = (string_list){0};
    while (*(text += strspn(text, blanks))) {
        bool at_home = home && text[0] == '~' && strchr("/ \t", text[1]);
        const char *word = out;
        text = read_word(text + at_home, &out);
        if (!text)
            return false;
        out++;
        VEC_PUSH(arena, words, at_home ? arena_printf(arena, "%s%s", home, word) : word);
    }
    return true;
}

const char *words_quote(struct arena *arena, const char *word)
{
    if (word[0] && !strpbrk(word, special) && !strpbrk(word, " \t'\"\\"))
        return word;
    return quote_for_shell(arena, word);
}

const char *words_join(struct arena *arena, const string_list *words)
{
    size_t size = 1;

    VEC_EACH (word, words)
        size += strlen(*word) + 1;
    char *text = arena_alloc(arena, size);
    char *end = text;
    VEC_EACH (word, words)
        end = stpcpy(stpcpy(end, word == words->items ? "" : " "), *word);
    return text;
}

size_t words_long_option(const char *word)
{
    static const char *const switches[] = {"debug",   "debugger", "dump-po-strings", "dump-strings",
                                           "help",    "login",    "noediting",       "noprofile",
                                           "norc",    "posix",    "pretty-print",    "restricted",
                                           "verbose", "version"};

    if (word[0] != '-')
        return 0;
    word += word[1] == '-' ? 2 : 1;
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (!strcmp(word, switches[i]))
            return 1;
    return !strcmp(word, "rcfile") || !strcmp(word, "init-file") ? 2 : 0;
}
