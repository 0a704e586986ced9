/* The format is that of gitformat-index(5), in versions 2 to 4. */
#include "lib/git/index.h"

#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FILE_COST = 64 << 10, /* besides its size, so that empty files cannot be without number */
    DIGEST_BUDGET = 128 << 20,
    HEADER_BYTES = 12,
    EXTENSION_HEADER_BYTES = 8,
    MODE_AT = 24,
    MODE_BYTES = 4,
    STAT_BYTES = 40,
    SHA1_BYTES = 20,
    SHA256_BYTES = 32,
    FLAG_EXTENDED = 0x4000,
    FLAG_STAGE = 0x3000,
    FLAG_LENGTH = 0xfff,
};

struct reader {
    struct arena *arena;
    const unsigned char *bytes; /* a NUL follows them */
    size_t size;
    size_t at;
    size_t *budget;
    const char *name; /* of the last entry */
};

struct version {
    size_t mode;
    size_t stage;
    const unsigned char *object; /* the id of its content */
};

/* What is read of one index. */
struct entries {
    string_list names;
    bool wants_versions;
    VEC(struct version) versions; /* one for each name */
};

static size_t number_at(const struct reader *reader, size_t at, size_t width)
{
    size_t number = 0;

    while (width--)
        number = number << 8 | reader->bytes[at++];
    return number;
}

static bool spend(size_t *budget, size_t cost)
{
    bool affordable = cost <= *budget;

    *budget -= affordable ? cost : *budget;
    return affordable;
}

/* Version 4 has how much to drop from the end of the last name, then what to add. */
static bool read_short_name(struct reader *reader)
{
    size_t kept = strlen(reader->name);
    size_t dropped = reader->bytes[reader->at] & 0x7f;

    while ((reader->bytes[reader->at++] & 0x80) && dropped < PATH_MAX)
        dropped = (dropped + 1) << 7 | (reader->bytes[reader->at] & 0x7f);
    if (dropped > kept || reader->at >= reader->size)
        return false;
    const char *added = (const char *)reader->bytes + reader->at;
    reader->at += strlen(added) + 1;
    reader->name =
        arena_printf(reader->arena, "%.*s%s", (int)(kept - dropped), reader->name, added);
    return spend(reader->budget, kept - dropped + strlen(added));
}

static bool read_entry(struct reader *reader, size_t version, size_t hash_bytes)
{
    size_t start = reader->at;
    size_t flags_at = start + STAT_BYTES + hash_bytes;

    if (flags_at + 4 >= reader->size)
        return false;
    size_t flags = number_at(reader, flags_at, 2);
    reader->at = flags_at + (flags & FLAG_EXTENDED ? 4 : 2);
    if (version < 4) {
        reader->name = (const char *)reader->bytes + reader->at;
        reader->at = start + ((reader->at - start + strlen(reader->name) + 8) & ~(size_t)7);
    } else if (!read_short_name(reader)) {
        return false;
    }
    return strnlen(reader->name, FLAG_LENGTH) == (flags & FLAG_LENGTH);
}

static bool read_entries(struct entries *entries, struct reader reader, size_t hash_bytes)
{
    string_list *names = &entries->names;
    size_t version = number_at(&reader, 4, 4);
    size_t before = names->count;

    for (size_t left = number_at(&reader, 8, 4); left; left--) {
        size_t start = reader.at;
        if (version < 2 || version > 4 || !read_entry(&reader, version, hash_bytes)) {
            names->count = before;
            entries->versions.count = 0;
            return false;
        }
        VEC_PUSH(reader.arena, names, reader.name);
        if (entries->wants_versions)
            VEC_PUSH(reader.arena, &entries->versions,
                     (struct version){number_at(&reader, start + MODE_AT, MODE_BYTES),
                                      number_at(&reader, start + STAT_BYTES + hash_bytes, 2) &
                                          FLAG_STAGE,
                                      reader.bytes + start + STAT_BYTES});
    }
    return true;
}

/* The file does not say which hash it uses, but with the wrong one the lengths of names disagree.
 */
static bool read_file(struct entries *entries, struct arena *arena, int folder, const char *name,
                      size_t *budget)
{
    struct reader reader = {.arena = arena, .at = HEADER_BYTES, .budget = budget, .name = ""};

    reader.bytes = (unsigned char *)io_read_file(arena, folder, name, *budget, &reader.size);
    if (!reader.bytes)
        return errno == ENOENT;
    return spend(budget, FILE_COST + reader.size) && reader.size >= HEADER_BYTES &&
           !memcmp(reader.bytes, "DIRC", 4) &&
           (read_entries(entries, reader, SHA1_BYTES) ||
            read_entries(entries, reader, SHA256_BYTES));
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool is_shared(const struct dirent *entry)
{
    return !strncmp(entry->d_name, "sharedindex.", strlen("sharedindex."));
}

struct git_index git_index_read(struct arena *arena, const char *folder, size_t *budget)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, folder, 0);
    struct git_index index = {0};
    struct entries entries = {0};
    bool split = false;

    index.known = dir && read_file(&entries, arena, dirfd(dir), "index", budget);
    for (struct dirent *entry; index.known && (entry = io_next_entry(dir));)
        if (is_shared(entry)) {
            index.known = read_file(&entries, arena, dirfd(dir), entry->d_name, budget);
            split = true;
        }
    index.names = entries.names;
    if (split && index.names.count)
        qsort(index.names.items, index.names.count, sizeof(char *), by_name);
    return index;
}

bool git_index_has(const struct git_index *index, const char *name, bool is_folder)
{
    size_t length = strlen(name);
    int end = is_folder ? '/' : '\0';

    for (size_t low = 0, high = index->names.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const char *entry = index->names.items[middle];
        int order = strncmp(entry, name, length);
        if (!order)
            order = (unsigned char)entry[length] - end;
        if (!order)
            return true;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

static bool is_same(const struct version *one, const struct version *other)
{
    return one->mode == other->mode && one->stage == other->stage &&
           !memcmp(one->object, other->object, SHA1_BYTES);
}

bool git_index_changes(string_list *changed, struct arena *arena, const char *folder,
                       const char *file)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, folder, 0);
    struct entries old = {.wants_versions = true};
    struct entries new = {.wants_versions = true};
    size_t budget = GIT_INDEX_BUDGET;

    for (struct dirent *entry; dir && (entry = io_next_entry(dir));)
        if (is_shared(entry))
            return false;
    if (!dir || !read_file(&old, arena, dirfd(dir), "index", &budget) ||
        !read_file(&new, arena, dirfd(dir), file, &budget))
        return false;
    /* Both are in order of name, and then of stage. */
    for (size_t i = 0, at = 0; i < old.versions.count; i++) {
        const char *name = old.names.items[i];
        while (at < new.versions.count && strcmp(new.names.items[at], name) < 0)
            at++;
        if (at < new.versions.count && !strcmp(new.names.items[at], name) &&
            is_same(&old.versions.items[i], &new.versions.items[at]))
            at++;
        else
            VEC_PUSH(arena, changed, name);
    }
    return true;
}

static uint64_t mix(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(hash)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at,
               size - at < sizeof(word) ? size - at : sizeof(word));
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return hash;
}

/* `git status` may rewrite these: what is untracked, a monitor's state, and offsets in the file. */
static bool is_cache(const unsigned char *extension)
{
    return !memcmp(extension, "UNTR", 4) || !memcmp(extension, "FSMN", 4) ||
           !memcmp(extension, "IEOT", 4) || !memcmp(extension, "EOIE", 4);
}

static uint64_t digest(struct reader reader, size_t hash_bytes)
{
    const size_t version = number_at(&reader, 4, 4);
    uint64_t hash = mix(0, reader.bytes, HEADER_BYTES);

    for (size_t left = number_at(&reader, 8, 4); left; left--) {
        const unsigned char *entry = reader.bytes + reader.at;
        if (version < 2 || version > 4 || !read_entry(&reader, version, hash_bytes))
            return 0;
        size_t flag_bytes = entry[STAT_BYTES + hash_bytes] << 8 & FLAG_EXTENDED ? 4 : 2;
        hash = mix(hash, entry + MODE_AT, MODE_BYTES);
        hash = mix(hash, entry + STAT_BYTES, hash_bytes + flag_bytes);
        hash = mix(hash, reader.name, strlen(reader.name));
    }
    while (reader.at + EXTENSION_HEADER_BYTES + hash_bytes <= reader.size) {
        size_t size = EXTENSION_HEADER_BYTES + number_at(&reader, reader.at + 4, 4);
        if (size < EXTENSION_HEADER_BYTES || size > reader.size - reader.at)
            return 0;
        if (!is_cache(reader.bytes + reader.at))
            hash = mix(hash, reader.bytes + reader.at, size);
        reader.at += size;
    }
    return reader.at + hash_bytes == reader.size ? hash : 0;
}

uint64_t git_index_digest(int file)
{
    struct arena arena = {0};
    size_t budget = DIGEST_BUDGET;
    struct stat info;
    uint64_t hash = 0;

    if (file < 0 || fstat(file, &info) < 0 || info.st_size < HEADER_BYTES ||
        info.st_size > DIGEST_BUDGET)
        return 0;
    const size_t size = (size_t)info.st_size;
    unsigned char *bytes = arena_alloc(&arena, size + 1);
    const struct reader reader = {&arena, bytes, size, HEADER_BYTES, &budget, ""};
    if (pread(file, bytes, size, 0) == info.st_size && !memcmp(bytes, "DIRC", 4))
        hash = digest(reader, SHA1_BYTES) ?: digest(reader, SHA256_BYTES);
    arena_free(&arena);
    return hash;
}
