#include "proxy/generation.h"

#include "proxy/memory.h"

#include <stdlib.h>

struct generation *generation_begin(struct proxy *proxy)
{
    struct generation *before = proxy->generation;

    proxy->generation = generation_hold(memory_new(sizeof(*before)));
    proxy->generation->number = before ? before->number + 1 : 0;
    return before;
}

struct arena *generation_arena(struct proxy *proxy)
{
    return proxy->generation ? &proxy->generation->arena : &proxy->arena;
}

struct generation *generation_hold(struct generation *generation)
{
    if (generation)
        generation->users++;
    return generation;
}

void generation_release(struct generation *generation)
{
    if (!generation || --generation->users)
        return;
    arena_free(&generation->arena);
    free(generation);
}
