#include "ctl/explain/rows.h"

#include "lib/base/text.h"
#include "lib/policy/describe.h"
#include "lib/policy/schema/amount.h"
#include "lib/policy/schema/entry.h"

#include <json-c/json.h>
#include <stdio.h>

static const char *const scope_names[] = {
    [SCOPE_DEFAULT] = "default", [SCOPE_USER] = "user", [SCOPE_PROJECT] = "project",
    [SCOPE_LOCAL] = "local",     [SCOPE_FLAG] = "flag", [SCOPE_MANAGED] = "managed",
};

static struct json_object *text_value(struct arena *arena, const char *text)
{
    return text ? json_object_new_string(text_for_json(arena, text)) : NULL;
}

static void put_text(struct arena *arena, struct json_object *row, const char *name,
                     const char *text)
{
    json_object_object_add(row, name, text_value(arena, text));
}

static struct json_object *start(struct arena *arena, const char *type)
{
    struct json_object *row = json_object_new_object();

    put_text(arena, row, "type", type);
    return row;
}

static void finish(struct json_object *row)
{
    puts(json_object_to_json_string_ext(row, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(row);
}

static void put_origin(struct arena *arena, struct json_object *row, const struct origin *origin)
{
    put_text(arena, row, "scope", scope_names[origin->scope]);
    put_text(arena, row, "source", origin->source);
}

static struct json_object *field_value(struct arena *arena, const struct key *field,
                                       const char *record)
{
    const void *place = record + field->field;

    if (field->shape == SHAPE_SWITCH)
        return json_object_new_boolean(*(const bool *)place);
    if (field->shape == SHAPE_TEXT)
        return text_value(arena, *(const char *const *)place);
    if (field->shape == SHAPE_NUMBER)
        return *(const long *)place
                   ? text_value(arena, amount_text(arena, field, *(const long *)place))
                   : NULL;
    if (field->shape == SHAPE_ENUM)
        return text_value(arena, entry_choice(arena, field, *(const unsigned *)place));
    if (field->shape != SHAPE_LIST)
        return text_value(arena, field->text);
    if (field->presence && !record[field->presence])
        return NULL;
    struct json_object *list = json_object_new_array();
    VEC_EACH (entry, (const string_list *)place)
        json_object_array_add(list, text_value(arena, *entry));
    return list;
}

static struct json_object *setting_value(struct arena *arena, const struct setting *setting)
{
    const struct key *key = setting->key;

    if (key->shape == SHAPE_TEXT || key->shape == SHAPE_LIST)
        return text_value(arena, describe_text(arena, setting));
    if (amount_has_unit(key) && setting->number)
        return text_value(arena, amount_text(arena, key, setting->number));
    if (key->shape == SHAPE_NUMBER)
        return json_object_new_int64(setting->number);
    if (key->shape != SHAPE_RECORDS)
        return json_object_new_boolean(setting->number != 0);
    struct json_object *record = json_object_new_object();
    for (const struct key *field = key->record->fields; field->name; field++)
        json_object_object_add(record, key_label(field),
                               field_value(arena, field, setting->record));
    return record;
}

void row_print_context(struct arena *arena, const char *mode, bool inside, const char *workspace)
{
    struct json_object *row = start(arena, "context");

    put_text(arena, row, "mode", mode);
    json_object_object_add(row, "inside", json_object_new_boolean(inside));
    put_text(arena, row, "workspace", workspace);
    finish(row);
}

void row_print_file(struct arena *arena, const char *path)
{
    struct json_object *row = start(arena, "file");

    put_text(arena, row, "path", path);
    finish(row);
}

void row_print_setting(struct arena *arena, const struct setting *setting)
{
    struct json_object *row = start(arena, "setting");

    put_text(arena, row, "key", key_label(setting->key));
    json_object_object_add(row, "value", setting_value(arena, setting));
    put_origin(arena, row, &setting->origin);
    json_object_object_add(row, "enforced",
                           json_object_new_boolean(setting->key->support == KEY_ENFORCED));
    finish(row);
}

void row_print_path(struct arena *arena, const char *path, const char *access, const char *reason)
{
    struct json_object *row = start(arena, "path");

    put_text(arena, row, "path", path);
    put_text(arena, row, "access", access);
    put_text(arena, row, "reason", reason);
    finish(row);
}

void row_print_remark(struct arena *arena, const struct policy_remark *remark)
{
    struct json_object *row = start(arena, "remark");

    put_text(arena, row, "key", remark->key);
    put_origin(arena, row, &remark->origin);
    put_text(arena, row, "text", describe_remark(arena, remark));
    finish(row);
}

void row_print_note(struct arena *arena, const char *text)
{
    struct json_object *row = start(arena, "note");

    put_text(arena, row, "text", text);
    finish(row);
}

void row_print_command(struct arena *arena, const char *verdict, bool outside, const char *text)
{
    struct json_object *row = start(arena, "command");

    put_text(arena, row, "verdict", verdict);
    json_object_object_add(row, "outside", json_object_new_boolean(outside));
    put_text(arena, row, "text", text);
    finish(row);
}
