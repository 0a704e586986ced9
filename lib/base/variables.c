#include "lib/base/variables.h"

#include <stdbool.h>
#include <string.h>

static bool is_named(const char *entry, const char *name, size_t length)
{
    return entry[0] == name[0] && !strncmp(entry, name, length) && entry[length] == '=';
}

const char *variables_get(const string_list *variables, const char *name)
{
    size_t length = strlen(name);

    VEC_EACH (entry, variables)
        if (is_named(*entry, name, length))
            return (*entry)[length + 1] ? *entry + length + 1 : NULL;
    return NULL;
}

void variables_unset(string_list *variables, const char *name)
{
    size_t length = strlen(name);
    size_t kept = 0;

    VEC_EACH (entry, variables)
        if (!is_named(*entry, name, length))
            variables->items[kept++] = *entry;
    variables->count = kept;
}

void variables_set(string_list *variables, struct arena *arena, const char *name, const char *value)
{
    variables_unset(variables, name);
    VEC_PUSH(arena, variables, arena_printf(arena, "%s=%s", name, value));
}

const char *variables_name(struct arena *arena, const char *entry)
{
    return arena_strndup(arena, entry, strcspn(entry, "="));
}
