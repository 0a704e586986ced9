#include "ctl/display.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum {
    USUAL_WIDTH = 80, /* of a terminal that does not say, as on a serial line */
    NARROWEST_TEXT = 16,
};

size_t display_width(FILE *out)
{
    struct winsize size;

    if (ioctl(fileno(out), TIOCGWINSZ, &size) < 0)
        return 0;
    return size.ws_col ?: USUAL_WIDTH;
}

/*
 * Goes through at most `length` bytes and `*columns` columns, and returns the bytes, with the
 * columns that they took. Our texts are UTF-8 whatever the caller's locale is.
 */
static size_t advance(const char *text, size_t length, size_t *columns)
{
    static locale_t utf8; /* to load it takes far longer than a cell of a table does */

    utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(utf8);
    size_t bytes = 0;
    size_t taken = 0;

    while (bytes < length) {
        wchar_t character = '?';
        ssize_t size = (ssize_t)mbrtowc(&character, text + bytes, length - bytes, &(mbstate_t){0});
        size_t width = (size_t)abs(wcwidth(character));
        if (bytes && taken + width > *columns)
            break;
        taken += width;
        bytes += size > 0 ? (size_t)size : 1;
    }
    uselocale(before);
    *columns = taken;
    return bytes;
}

size_t display_columns(const char *text, size_t length)
{
    size_t columns = 2 * length;

    advance(text, length, &columns);
    return columns;
}

size_t display_fit(const char *text, size_t columns)
{
    size_t most = advance(text, strlen(text), &columns);
    const char *blank = text[most] ? memrchr(text, ' ', most + 1) : NULL;

    return blank && blank > text ? (size_t)(blank - text) : most;
}

const char *display_paint(struct arena *arena, FILE *out, enum colour colour, const char *text)
{
    static const char *const codes[] = {
        [COLOUR_BOLD] = "1", [COLOUR_GREEN] = "32", [COLOUR_YELLOW] = "33", [COLOUR_RED] = "1;31"};
    const char *declined = getenv("NO_COLOR");

    if (colour == COLOUR_NONE || !isatty(fileno(out)) || (declined && declined[0]) ||
        !strcmp(getenv("TERM") ?: "dumb", "dumb"))
        return text;
    return arena_printf(arena, "\033[%sm%s\033[m", codes[colour], text);
}

void display_wrapped(FILE *out, size_t indent, const char *text)
{
    size_t width = display_width(out);

    while (width >= indent + NARROWEST_TEXT) {
        size_t length = display_fit(text, width - indent);
        length += strcspn(text + length, " ");
        if (!text[length])
            break;
        fprintf(out, "%.*s\n%*s", (int)length, text, (int)indent, "");
        text += length + 1;
    }
    fprintf(out, "%s\n", text);
}
