#include "lib/git/config.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *read_name(struct arena *arena, const char **at)
{
    const char *start = *at;

    while (isalnum((unsigned char)**at) || **at == '-')
        ++*at;
    char *name = arena_strndup(arena, start, (size_t)(*at - start));
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return name;
}

/* Here and below, `room` is as long as the whole text. */
static void read_section(struct git_setting *setting, struct arena *arena, const char **at,
                         char *room)
{
    size_t length = 0;

    setting->section = read_name(arena, at);
    bool has_subsection = **at != ']';
    /* The old form, [section.subsection], ignores case. */
    if (**at == '.')
        for (++*at; isalnum((unsigned char)**at) || **at == '-' || **at == '.'; ++*at)
            room[length++] = (char)tolower((unsigned char)**at);
    for (bool quoted = false; **at && **at != '\n' && (quoted || **at != ']'); ++*at) {
        if (**at == '"') {
            quoted = !quoted;
            continue;
        }
        *at += **at == '\\' && (*at)[1];
        if (quoted)
            room[length++] = **at;
    }
    *at += **at == ']';
    /* To git, [core ""] is not [core]. */
    setting->subsection = has_subsection && !length ? "." : arena_strndup(arena, room, length);
}

static char unescape(char letter)
{
    return (char)(letter == 'n' ? '\n' : letter == 't' ? '\t' : letter == 'b' ? '\b' : letter);
}

static const char *read_value(struct arena *arena, const char **rest, char *room)
{
    const char *at = *rest;
    size_t length = 0;
    size_t solid = 0; /* the length without trailing blanks */
    bool quoted = false;

    for (; *at && *at != '\n' && (quoted || (*at != '#' && *at != ';')); at++) {
        /* To git, \v and \f are no blanks. */
        if (!quoted && strchr(" \t\r", *at)) {
            if (length)
                room[length++] = *at;
            continue;
        }
        if (*at == '"')
            quoted = !quoted;
        else if (*at != '\\' || !at[1])
            room[length++] = *at;
        else if (at[1] == '\n' || (at[1] == '\r' && at[2] == '\n'))
            at = strchr(at, '\n');
        else
            room[length++] = unescape(*++at);
        solid = length;
    }
    *rest = at;
    return arena_strndup(arena, room, solid);
}

git_settings git_config_parse(struct arena *arena, const char *text)
{
    char *room = arena_alloc(arena, strlen(text) + 1);
    const char *at = strncmp(text, "\xef\xbb\xbf", 3) ? text : text + 3;
    struct git_setting setting = {.section = "", .subsection = ""};
    git_settings settings = {0};

    while (*(at += strspn(at, " \t\r\n"))) {
        if (*at == '[') {
            at++;
            read_section(&setting, arena, &at, room);
            continue;
        }
        setting.start = at;
        setting.key = read_name(arena, &at);
        at += strspn(at, " \t");
        if (setting.key[0] && strchr("=\r\n", *at)) {
            bool alone = *at != '=';
            at += !alone;
            setting.value = alone ? "true" : read_value(arena, &at, room);
            setting.end = strchrnul(at, '\n');
            VEC_PUSH(arena, &settings, setting);
        }
        at = strchrnul(at, '\n');
    }
    return settings;
}

bool git_config_is_true(const char *value)
{
    return !strcasecmp(value, "true") || !strcasecmp(value, "yes") || !strcasecmp(value, "on") ||
           strtol(value, NULL, 0) != 0;
}

bool git_setting_is(const struct git_setting *setting, const char *section, const char *key)
{
    return !strcmp(setting->section, section) && !strcmp(setting->key, key);
}

const char *git_pointer_parse(struct arena *arena, const char *text, const char *prefix)
{
    if (!text || strncmp(text, prefix, strlen(prefix)) != 0)
        return NULL;
    text += strlen(prefix);
    size_t length = strlen(text);
    while (length && strchr("\r\n", text[length - 1]))
        length--;
    return length ? arena_strndup(arena, text, length) : NULL;
}
