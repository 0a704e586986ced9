#include "ctl/json_row.h"

#include "lib/base/text.h"

#include <stdio.h>

json_object *json_row_string(struct arena *arena, const char *text)
{
    return text ? json_object_new_string(text_for_json(arena, text)) : NULL;
}

void json_row_put(struct arena *arena, json_object *row, const char *name, const char *text)
{
    json_object_object_add(row, name, json_row_string(arena, text));
}

void json_row_print(json_object *row)
{
    puts(json_object_to_json_string_ext(row, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(row);
}
