#include "ctl/doctor/report.h"

#include "ctl/display.h"
#include "ctl/json_row.h"
#include "lib/base/text.h"

#include <stdarg.h>
#include <string.h>

enum {
    LABEL_WIDTH = 9
};

void report_add(struct report *report, enum finding_level level, const char *remedy,
                const char *format, ...)
{
    char text[4096];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    VEC_EACH (known, &report->findings)
        if (!strcmp(known->topic, report->topic) && !strcmp(known->text, text))
            return;
    VEC_PUSH(report->arena, &report->findings,
             (struct finding){level, report->topic, arena_strdup(report->arena, text), remedy});
}

const char *report_quote(const struct report *report, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "/._-+@";

    if (word[0] && !word[strspn(word, plain)])
        return word;
    char *quoted = arena_alloc(report->arena, strlen(word) * strlen("'\\''") + sizeof("''"));
    char *end = stpcpy(quoted, "'");
    for (; *word; word++) {
        if (*word == '\'')
            end = stpcpy(end, "'\\'");
        *end++ = *word;
    }
    *end = '\'';
    return quoted;
}

size_t report_count(const struct report *report, enum finding_level level)
{
    size_t count = 0;

    VEC_EACH (finding, &report->findings)
        count += finding->level == level;
    return count;
}

static const struct {
    const char *label;
    const char *name; /* in JSON */
    enum colour colour;
} levels[] = {
    [FINDING_OK] = {"ok", "ok", COLOUR_GREEN},
    [FINDING_SKIPPED] = {"skipped", "skipped", COLOUR_NONE},
    [FINDING_WARNING] = {"warning", "warning", COLOUR_YELLOW},
    [FINDING_PROBLEM] = {"PROBLEM", "problem", COLOUR_RED},
};

void report_print(const struct report *report, FILE *out)
{
    struct arena *arena = report->arena;
    size_t problems = report_count(report, FINDING_PROBLEM);
    size_t warnings = report_count(report, FINDING_WARNING);

    VEC_EACH (finding, &report->findings) {
        const char *label = arena_printf(arena, "%-*s", LABEL_WIDTH, levels[finding->level].label);
        const char *line = arena_printf(arena, "%s: %s", finding->topic, finding->text);
        fputs(display_paint(arena, out, levels[finding->level].colour, label), out);
        display_wrapped(out, LABEL_WIDTH, text_escape(arena, line));
        /* Never wrapped, since it gets pasted. */
        if (finding->remedy)
            fprintf(out, "%*sremedy: %s\n", LABEL_WIDTH, "", text_escape(arena, finding->remedy));
    }
    fprintf(out, "\n%zu problem%s, %zu warning%s, %zu skipped\n", problems,
            problems == 1 ? "" : "s", warnings, warnings == 1 ? "" : "s",
            report_count(report, FINDING_SKIPPED));
}

void report_print_json(const struct report *report)
{
    VEC_EACH (finding, &report->findings) {
        json_object *row = json_object_new_object();
        json_row_put(report->arena, row, "level", levels[finding->level].name);
        json_row_put(report->arena, row, "topic", finding->topic);
        json_row_put(report->arena, row, "text", finding->text);
        json_row_put(report->arena, row, "remedy", finding->remedy);
        json_row_print(row);
    }
}
