/* The files that error messages name as unreadable. */
#include "lib/command/script.h"
#include "lib/explain/attempt.h"

#include <string.h>

static const char *const causes[] = {"permission denied", "no such file or directory"};

static const char *const quotes[][2] = {{"'", "'"}, {"\"", "\""}, {"‘", "’"}, {"`", "`"}};

static const char *last_quoted(struct arena *arena, const char *line)
{
    const char *name = NULL;

    for (size_t i = 0; i < COUNT_OF(quotes) && !name; i++) {
        const char *opener = arena_printf(arena, " %s", quotes[i][0]);
        const char *end;
        for (const char *at = line;
             (at = strstr(at, opener)) && (end = strstr(at += strlen(opener), quotes[i][1]));
             at = end)
            name = arena_strndup(arena, at, (size_t)(end - at));
    }
    return name;
}

/* As in "PATH: cause" and "PATH (cause)". */
static const char *word_before(struct arena *arena, const char *line, const char *cause)
{
    if (cause - line < 3 || (strncmp(cause - 2, ": ", 2) != 0 && strncmp(cause - 2, " (", 2) != 0))
        return NULL;
    const char *end = cause - 2;
    const char *space = memrchr(line, ' ', (size_t)(end - line));
    const char *start = space ? space + 1 : line;
    return arena_strndup(arena, start, (size_t)(end - start));
}

void attempts_from_errors(attempt_list *attempts, struct arena *arena, const char *errors,
                          const char *folder)
{
    char *rest = arena_strdup(arena, errors);

    for (const char *line; (line = strsep(&rest, "\n"));)
        for (size_t i = 0; i < COUNT_OF(causes); i++) {
            const char *cause = strcasestr(line, causes[i]);
            if (!cause)
                continue;
            const char *name = last_quoted(arena, line);
            const char *path =
                script_path(arena, folder, name ? name : word_before(arena, line, cause));
            if (path)
                VEC_PUSH(arena, attempts, (struct attempt){.access = ACCESS_READ, .path = path});
        }
}
