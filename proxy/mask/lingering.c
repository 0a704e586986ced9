#include "proxy/mask/lingering.h"

enum {
    MOMENT_MS =
        500, /* the supervisor looks again sooner, and a removal still counts within a second */
    WRITER_MS = 10 * 1000,
    LINGERING_BYTES_LIMIT = 16 << 20,
};

static void keep_if_missing(struct lingering *next, size_t *bytes, struct lingering_value old,
                            const given_values *after, long now)
{
    const struct given_value *successor = values_find(after, old.value.kind, old.value.name);

    old.until =
        old.since + (values_find(after, VALUE_SAVING, old.value.name) ? WRITER_MS : MOMENT_MS);
    if ((successor && successor->length) || old.until <= now ||
        (*bytes += old.value.length + sizeof(old)) > LINGERING_BYTES_LIMIT)
        return;
    old.value = values_copy(&next->arena, &old.value);
    old.value.lingers = true;
    VEC_PUSH(&next->arena, &next->values, old);
}

void lingering_update(struct lingering *lingering, const given_values *before,
                      const given_values *after, long now)
{
    struct lingering next = {0};
    size_t bytes = 0;

    VEC_EACH (old, &lingering->values)
        keep_if_missing(&next, &bytes, *old, after, now);
    VEC_EACH (value, before)
        if (value->length && (value->kind == VALUE_FILE || value->kind == VALUE_GIT ||
                              value->kind == VALUE_GH_LOGIN))
            keep_if_missing(&next, &bytes, (struct lingering_value){*value, now, 0}, after, now);
    arena_free(&lingering->arena);
    *lingering = next;
}

long lingering_due(const struct lingering *lingering)
{
    long due = 0;

    VEC_EACH (each, &lingering->values)
        if (!due || each->until < due)
            due = each->until;
    return due;
}
