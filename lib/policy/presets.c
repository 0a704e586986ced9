#include "lib/policy/presets.h"

#include "lib/policy/schema/spelling.h"

#include <string.h>

static const struct {
    const char *name;
    const char *text;
} presets[] = {
#include "presets.inc"
};

const char *preset_name(size_t index)
{
    return index < COUNT_OF(presets) ? presets[index].name : NULL;
}

bool preset_read(struct layer *layer, struct arena *arena, const char *name, struct error *err)
{
    const char *all = presets[0].name;
    const char *meant = NULL;

    for (size_t i = 0; i < COUNT_OF(presets); i++) {
        struct document document = {.name = presets[i].name,
                                    .syntax = SYNTAX_CONF,
                                    .text = presets[i].text,
                                    .length = strlen(presets[i].text),
                                    .one_line = true};
        if (!strcmp(name, presets[i].name))
            return layer_parse(layer, arena, &document, &(string_list){0}, err);
    }
    for (size_t i = 0; i < COUNT_OF(presets); i++) {
        if (spelling_distance(name, presets[i].name) >= 0)
            meant = presets[i].name;
        if (i)
            all = arena_printf(arena, "%s, %s", all, presets[i].name);
    }
    if (meant)
        return error_set(err, "there is no such preset; did you mean \"%s\"?", meant);
    return error_set(err, "the presets are %s", all);
}
