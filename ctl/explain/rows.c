#include "ctl/explain/rows.h"

#include "ctl/json_row.h"
#include "lib/policy/describe.h"
#include "lib/policy/schema/amount.h"
#include "lib/policy/schema/entry.h"

static const char *const scope_names[] = {
    [SCOPE_DEFAULT] = "default", [SCOPE_USER] = "user", [SCOPE_PROJECT] = "project",
    [SCOPE_LOCAL] = "local",     [SCOPE_FLAG] = "flag", [SCOPE_MANAGED] = "managed",
};

static struct json_object *start(struct arena *arena, const char *type)
{
    struct json_object *row = json_object_new_object();

    json_row_put(arena, row, "type", type);
    return row;
}

static void put_origin(struct arena *arena, struct json_object *row, const struct origin *origin)
{
    json_row_put(arena, row, "scope", scope_names[origin->scope]);
    json_row_put(arena, row, "source", origin->source);
}

static struct json_object *field_value(struct arena *arena, const struct key *field,
                                       const char *record)
{
    const void *place = record + field->field;

    if (field->shape == SHAPE_SWITCH)
        return json_object_new_boolean(*(const bool *)place);
    if (field->shape == SHAPE_TEXT)
        return json_row_string(arena, *(const char *const *)place);
    if (field->shape == SHAPE_NUMBER)
        return *(const long *)place
                   ? json_row_string(arena, amount_text(arena, field, *(const long *)place))
                   : NULL;
    if (field->shape == SHAPE_ENUM)
        return json_row_string(arena, entry_choice(arena, field, *(const unsigned *)place));
    if (field->shape != SHAPE_LIST)
        return json_row_string(arena, field->text);
    if (field->presence && !record[field->presence])
        return NULL;
    struct json_object *list = json_object_new_array();
    VEC_EACH (entry, (const string_list *)place)
        json_object_array_add(list, json_row_string(arena, *entry));
    return list;
}

static struct json_object *setting_value(struct arena *arena, const struct setting *setting)
{
    const struct key *key = setting->key;

    if (key->shape == SHAPE_TEXT || key->shape == SHAPE_LIST)
        return json_row_string(arena, describe_text(arena, setting));
    if (amount_has_unit(key) && setting->number)
        return json_row_string(arena, amount_text(arena, key, setting->number));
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

    json_row_put(arena, row, "mode", mode);
    json_object_object_add(row, "inside", json_object_new_boolean(inside));
    json_row_put(arena, row, "workspace", workspace);
    json_row_print(row);
}

void row_print_file(struct arena *arena, const char *path)
{
    struct json_object *row = start(arena, "file");

    json_row_put(arena, row, "path", path);
    json_row_print(row);
}

void row_print_setting(struct arena *arena, const struct setting *setting)
{
    struct json_object *row = start(arena, "setting");

    json_row_put(arena, row, "key", key_label(setting->key));
    json_object_object_add(row, "value", setting_value(arena, setting));
    put_origin(arena, row, &setting->origin);
    json_object_object_add(row, "enforced",
                           json_object_new_boolean(setting->key->support == KEY_ENFORCED));
    json_row_print(row);
}

void row_print_change(struct arena *arena, const string_list *subjects, bool added,
                      const struct setting *setting)
{
    struct json_object *row = start(arena, added ? "added" : "removed");
    struct json_object *list = json_object_new_array();

    VEC_EACH (subject, subjects)
        json_object_array_add(list, json_row_string(arena, *subject));
    json_object_object_add(row, "for", list);
    json_row_put(arena, row, "key", key_label(setting->key));
    json_object_object_add(row, "value", setting_value(arena, setting));
    put_origin(arena, row, &setting->origin);
    json_row_print(row);
}

void row_print_path(struct arena *arena, const char *path, const char *access, const char *reason)
{
    struct json_object *row = start(arena, "path");

    json_row_put(arena, row, "path", path);
    json_row_put(arena, row, "access", access);
    json_row_put(arena, row, "reason", reason);
    json_row_print(row);
}

void row_print_remark(struct arena *arena, const struct policy_remark *remark)
{
    struct json_object *row = start(arena, "remark");

    json_row_put(arena, row, "key", remark->key);
    put_origin(arena, row, &remark->origin);
    json_row_put(arena, row, "text", describe_remark(arena, remark));
    json_row_print(row);
}

void row_print_note(struct arena *arena, const char *text)
{
    struct json_object *row = start(arena, "note");

    json_row_put(arena, row, "text", text);
    json_row_print(row);
}

void row_print_command(struct arena *arena, const char *verdict, bool outside, const char *text)
{
    struct json_object *row = start(arena, "command");

    json_row_put(arena, row, "verdict", verdict);
    json_object_object_add(row, "outside", json_object_new_boolean(outside));
    json_row_put(arena, row, "text", text);
    json_row_print(row);
}
