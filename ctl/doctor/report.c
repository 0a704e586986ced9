#include "ctl/doctor/report.h"

#include "lib/base/text.h"

#include <stdarg.h>
#include <string.h>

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

void report_print(const struct report *report, FILE *out)
{
    static const char *const labels[] = {"ok", "skipped", "warning", "PROBLEM"};
    struct arena *arena = report->arena;
    size_t problems = report_count(report, FINDING_PROBLEM);
    size_t warnings = report_count(report, FINDING_WARNING);

    VEC_EACH (finding, &report->findings) {
        fprintf(out, "%-8s %s: %s\n", labels[finding->level], text_escape(arena, finding->topic),
                text_escape(arena, finding->text));
        if (finding->remedy)
            fprintf(out, "%-8s remedy: %s\n", "", text_escape(arena, finding->remedy));
    }
    fprintf(out, "\n%zu problem%s, %zu warning%s, %zu skipped\n", problems,
            problems == 1 ? "" : "s", warnings, warnings == 1 ? "" : "s",
            report_count(report, FINDING_SKIPPED));
}
