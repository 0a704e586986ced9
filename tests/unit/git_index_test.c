#include "tests/unit/unit.h"

#include "lib/git/index.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    FIXED_BYTES = 62, /* of an entry with SHA-1, up to its name */
    ROOM = 512
};

/* An index of version 4 with a.b, a/b and a/bc. Returns its size. */
static size_t compose(unsigned char *bytes)
{
    static const struct {
        unsigned char length;
        unsigned char dropped;
        const char *added;
    } entries[] = {{3, 0, "a.b"}, {3, 2, "/b"}, {4, 0, "c"}};
    static const unsigned char header[] = {'D', 'I', 'R', 'C', 0, 0, 0, 4, 0, 0, 0, 3};
    size_t size = sizeof(header);

    memset(bytes, 0, ROOM);
    memcpy(bytes, header, size);
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        size += FIXED_BYTES;
        bytes[size - 1] = entries[i].length;
        bytes[size++] = entries[i].dropped;
        memcpy(bytes + size, entries[i].added, strlen(entries[i].added) + 1);
        size += strlen(entries[i].added) + 1;
    }
    return size;
}

static struct git_index read_bytes(const unsigned char *bytes, size_t size)
{
    FILE *file = fopen(unit_write("index", ""), "w");

    CU_ASSERT(file && fwrite(bytes, 1, size, file) == size);
    CU_ASSERT(file && fclose(file) == 0);
    return git_index_read(unit_arena(), unit_folder(), &(size_t){GIT_INDEX_BUDGET});
}

TEST(the_index_tells_files_from_folders_and_from_longer_names)
{
    unsigned char bytes[ROOM];
    struct git_index index = read_bytes(bytes, compose(bytes) + 20);

    CU_ASSERT(index.known);
    CU_ASSERT(git_index_has(&index, "a.b", false) && git_index_has(&index, "a/bc", false));
    CU_ASSERT(git_index_has(&index, "a/b", false) && git_index_has(&index, "a", true));
    CU_ASSERT(!git_index_has(&index, "a", false) && !git_index_has(&index, "a/b", true));
}

TEST(an_index_that_is_cut_short_or_damaged_is_unknown_or_whole)
{
    unsigned char bytes[ROOM];
    size_t size = compose(bytes);

    for (size_t at = 0; at < size - 1; at++) {
        CU_ASSERT(!read_bytes(bytes, at).known);
        bytes[at] ^= 0xff;
        struct git_index index = read_bytes(bytes, size + 20);
        CU_ASSERT(index.names.count == (index.known ? 3 : 0));
        bytes[at] ^= 0xff;
    }
}

TEST(the_parts_of_a_split_index_share_one_budget)
{
    unsigned char bytes[ROOM];
    size_t budget = GIT_INDEX_BUDGET;

    read_bytes(bytes, compose(bytes) + 20);
    CU_ASSERT(git_index_read(unit_arena(), unit_folder(), &budget).known);
    size_t each = GIT_INDEX_BUDGET - budget;
    const char *index = arena_printf(unit_arena(), "%s/index", unit_folder());
    for (int i = 0; i < 3; i++)
        CU_ASSERT(!link(index, arena_printf(unit_arena(), "%s/sharedindex.%d", unit_folder(), i)));
    CU_ASSERT(git_index_read(unit_arena(), unit_folder(), &(size_t){4 * each}).known);
    CU_ASSERT(!git_index_read(unit_arena(), unit_folder(), &(size_t){4 * each - 1}).known);
}
