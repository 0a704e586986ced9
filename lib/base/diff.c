/*
 * The lines that both texts start and end with are set aside. For those in between, a table of
 * longest common subsequences says at each step whether to drop a line or to add one. Past a size,
 * all of the middle is dropped and added, which is a longer diff but still a true one.
 */
#include "lib/base/diff.h"

#include <stdint.h>
#include <string.h>
#include <sys/param.h>

enum {
    CONTEXT = 3,
    TABLE_LIMIT = 4 << 20 /* cells */
};

struct line {
    char sign; /* ' ', '-' or '+' */
    const char *text;
};

typedef VEC(struct line) script;

/* Each keeps its line end. */
static string_list split(struct arena *arena, const char *text)
{
    string_list lines = {0};

    while (*text) {
        size_t length = strcspn(text, "\n");
        length += text[length] == '\n';
        VEC_PUSH(arena, &lines, arena_strndup(arena, text, length));
        text += length;
    }
    return lines;
}

/* The cell for (i, j) says how many lines old[i...] and new[j...] have in common. */
static uint32_t *make_table(struct arena *arena, const char **old, size_t rows, const char **new,
                            size_t columns)
{
    size_t width = columns + 1;

    if (rows + 1 > TABLE_LIMIT / width)
        return NULL;
    uint32_t *table = arena_alloc(arena, (rows + 1) * width * sizeof(*table));
    for (size_t i = rows; i--;)
        for (size_t j = columns; j--;) {
            uint32_t *cell = &table[i * width + j];
            *cell = !strcmp(old[i], new[j]) ? cell[width + 1] + 1 : MAX(cell[width], cell[1]);
        }
    return table;
}

static void add_middle(script *lines, struct arena *arena, const char **old, size_t rows,
                       const char **new, size_t columns)
{
    const uint32_t *table = make_table(arena, old, rows, new, columns);
    size_t width = columns + 1;

    for (size_t i = 0, j = 0; i < rows || j < columns;) {
        if (i < rows && j < columns && table && !strcmp(old[i], new[j])) {
            VEC_PUSH(arena, lines, (struct line){' ', old[i++]});
            j++;
        } else if (i < rows && (j == columns || !table ||
                                table[(i + 1) * width + j] >= table[i * width + j + 1])) {
            VEC_PUSH(arena, lines, (struct line){'-', old[i++]});
        } else {
            VEC_PUSH(arena, lines, (struct line){'+', new[j++]});
        }
    }
}

static script compare(struct arena *arena, string_list old, string_list new)
{
    size_t shorter = MIN(old.count, new.count);
    size_t head = 0;
    size_t tail = 0;
    script lines = {0};

    for (; head < shorter && !strcmp(old.items[head], new.items[head]); head++)
        VEC_PUSH(arena, &lines, (struct line){' ', old.items[head]});
    while (head + tail < shorter &&
           !strcmp(old.items[old.count - 1 - tail], new.items[new.count - 1 - tail]))
        tail++;
    add_middle(&lines, arena, old.count ? old.items + head : NULL, old.count - head - tail,
               new.count ? new.items + head : NULL, new.count - head - tail);
    for (size_t i = old.count - tail; i < old.count; i++)
        VEC_PUSH(arena, &lines, (struct line){' ', old.items[i]});
    return lines;
}

/* `at` counts the lines of each text that come before the hunk, and is moved past it. */
static void add_hunk(string_list *parts, struct arena *arena, const struct line *lines,
                     size_t count, size_t at[2])
{
    size_t old = 0;
    size_t new = 0;

    for (size_t i = 0; i < count; i++) {
        old += lines[i].sign != '+';
        new += lines[i].sign != '-';
    }
    VEC_PUSH(arena, parts,
             arena_printf(arena, "@@ -%zu,%zu +%zu,%zu @@\n", at[0] + (old > 0), old,
                          at[1] + (new > 0), new));
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(
            arena, parts,
            arena_printf(arena, "%c%s%s", lines[i].sign, lines[i].text,
                         strchr(lines[i].text, '\n') ? "" : "\n\\ No newline at end of file\n"));
    at[0] += old;
    at[1] += new;
}

const char *diff_hunks(struct arena *arena, const char *before, const char *after)
{
    script lines = compare(arena, split(arena, before), split(arena, after));
    string_list parts = {0};
    size_t at[2] = {0, 0};
    size_t size = 1;

    for (size_t i = 0, done = 0; i < lines.count; i++) {
        if (lines.items[i].sign == ' ')
            continue;
        size_t start = i - MIN(i - done, CONTEXT);
        size_t last = i;
        for (; i < lines.count && i <= last + 2 * (size_t)CONTEXT + 1; i++)
            if (lines.items[i].sign != ' ')
                last = i;
        at[0] += start - done;
        at[1] += start - done;
        done = MIN(last + CONTEXT + 1, lines.count);
        add_hunk(&parts, arena, lines.items + start, done - start, at);
        i = done - 1;
    }
    VEC_EACH (part, &parts)
        size += strlen(*part);
    char *text = arena_alloc(arena, size);
    char *end = text;
    VEC_EACH (part, &parts)
        end = stpcpy(end, *part);
    return text;
}
