/* Aligned columns on stdout. On a terminal that is too narrow, the widest cells are wrapped. */
#pragma once

#include "lib/base/arena.h"

struct table {
    struct arena *arena;
    size_t columns;
    string_list cells; /* row by row; the first row is the heading */
};

/* Every row has as many texts as the first. They are escaped for a terminal. */
#define TABLE_ROW(table, ...) \
    table_add((table), (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))
void table_add(struct table *table, const char *const *texts, size_t count);

/* A table with only its heading prints nothing. */
void table_print(const struct table *table);
