#include "shell/exec/title.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

char **title_take(struct title *title, struct arena *arena, char **argv)
{
    VEC(char *) copy = {0};

    *title = (struct title){argv[0], 0};
    for (; *argv; argv++) {
        VEC_PUSH(arena, &copy, arena_strdup(arena, *argv));
        title->size += strlen(*argv) + 1;
    }
    VEC_PUSH(arena, &copy, NULL);
    return copy.items;
}

void title_conceal(const struct title *title, const char *text)
{
    size_t length = strlen(text);
    char *at = title->start;

    while (at && (at = memmem(at, title->size - (size_t)(at - title->start), text, length)))
        at = (char *)memset(at, '.', length) + length;
}

void title_set(const struct title *title, const char *name)
{
    prctl(PR_SET_NAME, name);
    if (title->size)
        snprintf(memset(title->start, 0, title->size), title->size, "%s", name);
}
