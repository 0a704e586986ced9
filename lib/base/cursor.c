#include "lib/base/cursor.h"

struct cursor cursor_take(struct cursor *from, size_t length)
{
    struct cursor part = {.at = from->at, .left = length};

    if (from->overrun || length > from->left) {
        *from = (struct cursor){.at = from->at, .overrun = true};
        return *from;
    }
    from->at += length;
    from->left -= length;
    return part;
}

uint64_t cursor_number(struct cursor *from, size_t size)
{
    struct cursor part = cursor_take(from, size);
    uint64_t number = 0;

    for (size_t i = 0; i < part.left; i++)
        number = number << 8 | part.at[i];
    return number;
}

struct cursor cursor_vector(struct cursor *from, size_t size)
{
    return cursor_take(from, cursor_number(from, size));
}
