#include "lib/command/pattern.h"

#include "lib/command/plain_command.h"

#include <string.h>

#define OPENING "Bash("
#define BLANKS " \t"

const char *pattern_of_rule(struct arena *arena, const char *rule)
{
    size_t length = strlen(rule);

    if (!strcmp(rule, "Bash"))
        return "*";
    if (strncmp(rule, OPENING, strlen(OPENING)) != 0 || rule[length - 1] != ')')
        return rule;
    return arena_strndup(arena, rule + strlen(OPENING), length - strlen(OPENING) - 1);
}

/* Only the last "*" is ever tried again, which keeps the work at pattern times text. */
static bool matches_up_to(const char *pattern, const char *end, const char *text, bool open_ended)
{
    const char *after_star = NULL;
    const char *retry = NULL;

    for (;;) {
        size_t blanks = pattern < end ? strspn(pattern, BLANKS) : 0;
        if (pattern >= end && (!*text || (open_ended && *text == ' ')))
            return true;
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (pattern < end && *text && (blanks ? *text == ' ' : *pattern == *text)) {
            pattern += blanks ? blanks : 1;
            text++;
        } else if (after_star && *retry) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
}

static const char *trim(const char *start, const char *end)
{
    while (end > start && strchr(BLANKS, end[-1]))
        end--;
    return end;
}

bool pattern_matches(const char *pattern, const char *command)
{
    pattern += strspn(pattern, BLANKS);
    const char *end = trim(pattern, pattern + strlen(pattern));
    bool open_ended = end - pattern > 2 && end[-1] == '*' && strchr(BLANKS ":", end[-2]);

    /* "npm run test:*" is also meant for test:unit. */
    if (open_ended && end[-2] == ':' && matches_up_to(pattern, end, command, false))
        return true;
    return matches_up_to(pattern, open_ended ? trim(pattern, end - 2) : end, command, open_ended);
}

static const char *spell(const struct word *word, enum spelled spelled)
{
    if (spelled == SPELLED_AS_WRITTEN)
        return word->source;
    return spelled == SPELLED_EXPANDED && word->value ? word->value : word->text;
}

const char *pattern_subject(struct arena *arena, const word_list *words, size_t first,
                            enum spelled spelled)
{
    string_list spellings = {0};

    for (size_t i = first; i < words->count; i++)
        VEC_PUSH(arena, &spellings, spell(&words->items[i], spelled));
    return words_join(arena, &spellings);
}
