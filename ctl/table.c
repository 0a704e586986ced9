#include "ctl/table.h"

#include "ctl/display.h"
#include "lib/base/text.h"

#include <string.h>
#include <sys/param.h>

enum {
    GAP = 2,
    NARROWEST_COLUMN = 4
};

void table_add(struct table *table, const char *const *texts, size_t count)
{
    table->columns = count;
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(table->arena, &table->cells, text_escape(table->arena, texts[i]));
}

static size_t *choose_widths(const struct table *table)
{
    size_t *widths = arena_alloc(table->arena, table->columns * sizeof(*widths));
    size_t room = display_width(stdout);
    size_t total = GAP * (table->columns - 1);

    for (size_t i = 0; i < table->cells.count; i++) {
        const char *cell = table->cells.items[i];
        size_t width = display_columns(cell, strlen(cell));
        widths[i % table->columns] = MAX(widths[i % table->columns], width);
    }
    for (size_t column = 0; column < table->columns; column++)
        total += widths[column];
    for (; room && total > room; total--) {
        size_t widest = 0;
        for (size_t column = 1; column < table->columns; column++)
            if (widths[column] >= widths[widest])
                widest = column;
        if (widths[widest] <= NARROWEST_COLUMN)
            break;
        widths[widest]--;
    }
    return widths;
}

/* Prints what fits of each cell, and leaves the rest there. Returns whether there is any. */
static bool print_line(const struct table *table, const size_t *widths, const char **cells,
                       enum colour colour)
{
    size_t blanks = 0; /* owed, and never printed at the end of a line */
    bool more = false;

    for (size_t column = 0; column < table->columns; column++) {
        size_t length = display_fit(cells[column], widths[column]);
        const char *part = arena_strndup(table->arena, cells[column], length);
        if (length) {
            printf("%*s%s", (int)blanks, "", display_paint(table->arena, stdout, colour, part));
            blanks = 0;
        }
        blanks += widths[column] + GAP - display_columns(part, length);
        cells[column] += length + (cells[column][length] == ' ');
        more |= cells[column][0] != '\0';
    }
    putchar('\n');
    return more;
}

void table_print(const struct table *table)
{
    if (table->cells.count <= table->columns)
        return;
    const size_t *widths = choose_widths(table);
    const char **rest = arena_alloc(table->arena, table->columns * sizeof(*rest));

    for (size_t first = 0; first < table->cells.count; first += table->columns) {
        memcpy(rest, table->cells.items + first, table->columns * sizeof(*rest));
        while (print_line(table, widths, rest, first ? COLOUR_NONE : COLOUR_BOLD))
            continue;
    }
}
