#include "ctl/explain/output.h"

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/policy/describe.h"
#include "lib/policy/schema/field.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const char *output_setting(struct arena *arena, const struct setting *setting)
{
    return arena_printf(arena, "%s %s %s", key_label(setting->key),
                        key_is_list(setting->key) ? "+=" : "=", describe_value(arena, setting));
}

void output_line(const char *format, ...)
{
    struct arena arena = {0};
    va_list arguments;
    char *line;

    va_start(arguments, format);
    int length = vasprintf(&line, format, arguments);
    va_end(arguments);
    if (length < 0)
        exit(EXIT_FAULT);
    puts(text_escape(&arena, line));
    free(line);
    arena_free(&arena);
}
