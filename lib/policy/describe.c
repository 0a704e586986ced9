#include "lib/policy/describe.h"

#include "lib/policy/schema/amount.h"
#include "lib/policy/schema/entry.h"

#include <string.h>

typedef VEC(char) text_buffer;

static void put(struct arena *arena, text_buffer *out, const char *text)
{
    while (*text)
        VEC_PUSH(arena, out, *text++);
}

static const char *quoted(struct arena *arena, const char *text)
{
    return text ? arena_printf(arena, "\"%s\"", text) : NULL;
}

static const char *describe_list(struct arena *arena, const string_list *list)
{
    text_buffer out = {0};

    put(arena, &out, "[");
    VEC_EACH (entry, list) {
        put(arena, &out, entry == list->items ? " " : ", ");
        put(arena, &out, quoted(arena, *entry));
    }
    put(arena, &out, " ]");
    return arena_strndup(arena, out.items, out.count);
}

/* NULL for a field that has its default. */
static const char *describe_field(struct arena *arena, const struct key *field, const char *record)
{
    const void *place = record + field->field;

    switch (field->shape) {
    case SHAPE_SWITCH:
        return *(const bool *)place ? "true" : NULL;
    case SHAPE_TEXT:
        return quoted(arena, *(const char *const *)place);
    case SHAPE_NUMBER:
        return *(const long *)place ? quoted(arena, amount_text(arena, field, *(const long *)place))
                                    : NULL;
    case SHAPE_ENUM:
        return *(const unsigned *)place
                   ? quoted(arena, entry_choice(arena, field, *(const unsigned *)place))
                   : NULL;
    case SHAPE_LIST:
        return ((const string_list *)place)->count ||
                       (field->presence && *(const bool *)(record + field->presence))
                   ? describe_list(arena, place)
                   : NULL;
    default:
        return quoted(arena, field->text);
    }
}

static const char *describe_record(struct arena *arena, const struct setting *setting)
{
    const char *all = "{";

    for (const struct key *field = setting->key->record->fields; field->name; field++) {
        const char *value = describe_field(arena, field, setting->record);
        if (value)
            all = arena_printf(arena, "%s %s = %s;", all, key_label(field), value);
    }
    return arena_printf(arena, "%s }", all);
}

const char *describe_text(struct arena *arena, const struct setting *setting)
{
    const char *text = setting->text;
    const char *at = text && setting->key->form == FORM_PROXY ? strrchr(text, '@') : NULL;

    /* A token may stand in the user's place, so that goes too. */
    return at ? arena_printf(arena, "%.*s://***%s", (int)strcspn(text, ":"), text, at) : text;
}

const char *describe_value(struct arena *arena, const struct setting *setting)
{
    switch (setting->key->shape) {
    case SHAPE_GROUP:
    case SHAPE_SWITCH:
        return setting->number ? "true" : "false";
    case SHAPE_NUMBER:
        return amount_has_unit(setting->key) && setting->number
                   ? quoted(arena, amount_text(arena, setting->key, setting->number))
                   : arena_printf(arena, "%ld", setting->number);
    case SHAPE_RECORDS:
        return describe_record(arena, setting);
    default:
        return quoted(arena, describe_text(arena, setting));
    }
}

const char *describe_remark(struct arena *arena, const struct policy_remark *remark)
{
    return arena_printf(arena, "%s: %s%s%s%s%s", remark->origin.source,
                        remark->key ? remark->key : "", remark->key ? " " : "",
                        remark->value ? remark->value : "", remark->value ? " " : "", remark->text);
}
