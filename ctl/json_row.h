/* With --json, a command prints one object a line. */
#pragma once

#include "lib/base/arena.h"

#include <json-c/json.h>

/* A string that is valid JSON whatever bytes the text has. NULL becomes null. */
json_object *json_row_string(struct arena *arena, const char *text);

void json_row_put(struct arena *arena, json_object *row, const char *name, const char *text);

/* Prints the line, and frees the object. */
void json_row_print(json_object *row);
