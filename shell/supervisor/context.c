#include "shell/supervisor/context.h"

#include "shell/supervisor/briefing.h"

static const char *copy_text(struct arena *arena, const char *text)
{
    return text ? arena_strdup(arena, text) : NULL;
}

static void copy_inputs(struct context *context)
{
    struct arena *arena = &context->arena;
    struct policy_sources *sources = &context->sources;
    struct caller *caller = &context->caller;
    string_list *lists[] = {&sources->environment, &sources->settings, &sources->untrusted_settings,
                            &sources->added_dirs, &sources->allowed_hosts};

    briefing_copy(sources, arena, sources);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        *lists[i] = string_list_copy(arena, lists[i]);
    sources->setting_sources = copy_text(arena, sources->setting_sources);
    sources->known_files = copy_text(arena, sources->known_files);
    caller->folder = sources->folder = copy_text(arena, sources->folder);
    caller->workspace = sources->workspace = copy_text(arena, sources->workspace);
    caller->environment = sources->environment;
    caller->script = copy_text(arena, caller->script);
    caller->command = copy_text(arena, caller->command);
    caller->recorder = sources->recorder = &context->recorder;
}

struct context *context_load(const struct policy_sources *sources, const struct caller *caller,
                             struct error *err)
{
    struct arena arena = {0};
    struct context *context = arena_alloc(&arena, sizeof(*context));

    *context = (struct context){.arena = arena, .users = 1, .sources = *sources, .caller = *caller};
    copy_inputs(context);
    recorder_start(&context->recorder);
    if (!policy_load(&context->policy, &context->arena, &context->sources, err))
        context_release(&context);
    return context;
}

struct context *context_share(struct context *context)
{
    context->users++;
    return context;
}

void context_release(struct context **context)
{
    struct context *released = *context;

    *context = NULL;
    if (!released || --released->users)
        return;
    struct arena arena = released->arena;
    recorder_free(&released->recorder);
    arena_free(&arena);
}
