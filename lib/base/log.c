#include "lib/base/log.h"

#include "lib/base/io.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

static const char *program = "sbxsh";

void log_set_program(const char *name)
{
    program = name;
}

/* The length of the printable character at `at`, or 0. No locale is loaded to ask instead. */
static size_t printable_length(const unsigned char *at)
{
    if (at[0] < 0x80)
        return at[0] >= ' ' && at[0] != 0x7f;
    if (at[0] < 0xc2 || at[0] > 0xf4)
        return 0;
    /* The C1 controls, and overlong forms that could stand for one. */
    if (((at[0] == 0xc2 || at[0] == 0xe0) && at[1] < 0xa0) || (at[0] == 0xf0 && at[1] < 0x90))
        return 0;
    size_t length = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    for (size_t i = 1; i < length; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

size_t log_escape(char *out, size_t size, const char *text)
{
    const unsigned char *at = (const unsigned char *)text;
    size_t used = 0;

    while (*at && used + sizeof("\\xNN") <= size) {
        size_t length = printable_length(at);
        if (length) {
            memcpy(out + used, at, length);
            used += length;
            at += length;
        } else {
            used += (size_t)snprintf(out + used, size - used, "\\x%02x", *at++);
        }
    }
    out[used] = '\0';
    return used;
}

void log_line(const char *format, ...)
{
    char message[3072];
    char line[4096];
    struct termios modes;
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);
    size_t used = (size_t)snprintf(line, sizeof(line), "%s: ", program);
    used += log_escape(line + used, sizeof(line) - used - 2, message);
    if (tcgetattr(STDERR_FILENO, &modes) == 0 && !(modes.c_oflag & OPOST))
        line[used++] = '\r';
    line[used++] = '\n';
    (void)io_write_all(STDERR_FILENO, line, used);
}
