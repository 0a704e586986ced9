#include "lib/base/error.h"

#include "lib/base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *err, enum error_kind kind, const char *format, ...)
{
    int saved = errno;
    struct error made = {.kind = kind};
    va_list args;

    va_start(args, format);
    vsnprintf(made.text, sizeof(made.text), format, args);
    va_end(args);
    *err = made;
    errno = saved;
}

int error_report(const struct error *err)
{
    log_line("%s", err->text);
    return err->kind == ERROR_REFUSED ? EXIT_REFUSED : EXIT_FAULT;
}
