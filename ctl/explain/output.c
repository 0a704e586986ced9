#include "ctl/explain/output.h"

#include "lib/base/error.h"
#include "lib/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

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
