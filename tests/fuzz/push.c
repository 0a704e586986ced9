/* The list of refs at the start of a push, which a command writes. */
#include "tests/fuzz/fuzz.h"

#include "lib/host/push_rule.h"
#include "proxy/git/push_reader.h"

#include <stdlib.h>
#include <zlib.h>

static enum push_progress read_in_steps(struct push_reader *reader, const char *bytes, size_t left,
                                        size_t step)
{
    for (; left > step; bytes += step, left -= step)
        push_reader_feed(reader, bytes, step, false);
    return push_reader_feed(reader, bytes, left, true);
}

static void require_same(const struct push_reader *one, const struct push_reader *other)
{
    REQUIRE(one->progress == other->progress);
    if (one->progress != PUSH_LISTED)
        return;
    REQUIRE(one->updates.count == other->updates.count);
    for (size_t i = 0; i < one->updates.count; i++) {
        REQUIRE_SAME(one->updates.items[i].name, other->updates.items[i].name);
        REQUIRE(one->updates.items[i].deletes == other->updates.items[i].deletes);
    }
}

static size_t compress_into(char **packed, const struct input *input)
{
    z_stream zlib = {.next_in = (Bytef *)input->bytes, .avail_in = (uInt)input->left};

    REQUIRE(deflateInit2(&zlib, 1, Z_DEFLATED, 9 + 16, 1, Z_DEFAULT_STRATEGY) == Z_OK);
    zlib.avail_out = (uInt)deflateBound(&zlib, input->left);
    *packed = arena_alloc(input->arena, zlib.avail_out);
    zlib.next_out = (Bytef *)*packed;
    REQUIRE(deflate(&zlib, Z_FINISH) == Z_STREAM_END && deflateEnd(&zlib) == Z_OK);
    return zlib.total_out;
}

/* As a lenient server reads it: whatever line of the packets starts with an id is an update. */
static void require_all_found(const struct push_reader *reader, const struct input *input)
{
    size_t found = 0;
    size_t length;

    for (const char *packet = input->bytes;
         (length = strtoul(arena_strndup(input->arena, packet, 4), NULL, 16)); packet += length) {
        char *rest = arena_strndup(input->arena, packet + 4, length - 4);
        for (const char *line; (line = strtok_r(rest, "\n", &rest));) {
            size_t digits = strspn(line, "0123456789abcdefABCDEF");
            if (digits < 40)
                continue;
            REQUIRE(found < reader->updates.count);
            const struct ref_update *update = &reader->updates.items[found++];
            REQUIRE_SAME(update->name, line + 2 * digits + 2);
            REQUIRE(ref_name_is_valid(update->name) && !strstr(update->name, ".."));
            REQUIRE(update->deletes == (strspn(line + digits + 1, "0") >= digits));
        }
    }
    REQUIRE(found == reader->updates.count);
}

/* It reads the same however it is cut or packed, and no server finds an update that it missed. */
FUZZ(git_push)
{
    size_t step = (size_t)input_byte(input) + 1;
    struct push_reader readers[5] = {0};
    char *packed;
    size_t packed_length = compress_into(&packed, input);

    for (size_t i = 2; i < COUNT_OF(readers); i++)
        push_reader_expect_gzip(&readers[i]);
    REQUIRE(read_in_steps(&readers[0], input->bytes, input->left, SIZE_MAX) != PUSH_NEEDS_MORE);
    read_in_steps(&readers[1], input->bytes, input->left, step);
    read_in_steps(&readers[2], packed, packed_length, step);
    require_same(&readers[0], &readers[1]);
    require_same(&readers[0], &readers[2]);
    if (readers[0].progress == PUSH_LISTED)
        require_all_found(&readers[0], input);

    /* The input itself, taken for gzip. */
    read_in_steps(&readers[3], input->bytes, input->left, SIZE_MAX);
    read_in_steps(&readers[4], input->bytes, input->left, step);
    require_same(&readers[3], &readers[4]);
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        push_reader_clear(&readers[i]);
}
