#include "lib/base/log.h"

#include "lib/base/io.h"
#include "lib/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

static const char *program = "sbxsh";

static struct log_sink sink;

void log_divert(struct log_sink chosen)
{
    sink = chosen;
}

void log_set_program(const char *name)
{
    program = name;
}

void log_line(const char *format, ...)
{
    char message[3072];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);
    if (sink.take)
        sink.take(sink.owner, message);
    else
        log_to(STDERR_FILENO, message);
}

void log_to(int fd, const char *message)
{
    char line[4096];
    struct termios modes;
    size_t used = (size_t)snprintf(line, sizeof(line), "%s: ", program);
    used += text_escape_into(line + used, sizeof(line) - used - 2, message);
    if (tcgetattr(fd, &modes) == 0 && !(modes.c_oflag & OPOST))
        line[used++] = '\r';
    line[used++] = '\n';
    (void)io_write_all(fd, line, used);
}
