#include "lib/daemon/audit/send.h"

#include "lib/base/digest.h"

#include <string.h>

enum {
    LIKENESS_DIGITS = 32
};

void event_put(string_list *event, struct arena *arena, const char *name, const char *text)
{
    if (text && *text)
        VEC_PUSH(arena, event, arena_printf(arena, "%s=%s", name, text));
}

void event_put_number(string_list *event, struct arena *arena, const char *name, long number)
{
    VEC_PUSH(arena, event, arena_printf(arena, "%s=%ld", name, number));
}

const char *event_likeness(const string_list *event, struct arena *arena)
{
    struct digest digest;

    digest_start(&digest);
    VEC_EACH (entry, event)
        if (strncmp(*entry, "pid=", strlen("pid=")) != 0 &&
            strncmp(*entry, "ppid=", strlen("ppid=")) != 0)
            digest_text(&digest, *entry);
    return digest_name(&digest, arena, LIKENESS_DIGITS);
}
