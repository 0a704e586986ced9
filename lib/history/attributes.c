#include "lib/history/attributes.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/text.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>

/* Those that a file's owner may change. */
#define OWN_FLAGS                                                                         \
    (FS_SECRM_FL | FS_UNRM_FL | FS_COMPR_FL | FS_SYNC_FL | FS_NODUMP_FL | FS_NOATIME_FL | \
     FS_NOCOMP_FL | FS_DIRSYNC_FL | FS_TOPDIR_FL | FS_NOCOW_FL)

#define FNV_PRIME UINT64_C(0x100000001b3)

static int open_spot(const struct spot *spot)
{
    return openat(spot->folder, spot->name[0] ? spot->name : ".",
                  O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static string_list list_names(struct arena *arena, int file)
{
    ssize_t size = flistxattr(file, NULL, 0);
    string_list names = {0};

    if (size <= 0)
        return names;
    char *bytes = arena_alloc(arena, (size_t)size);
    size = flistxattr(file, bytes, (size_t)size);
    for (const char *name = bytes; name < bytes + size; name += strlen(name) + 1)
        if (!text_starts_with(name, "security."))
            VEC_PUSH(arena, &names, name);
    return names;
}

static int flags_of(int file)
{
    int flags = 0;

    return ioctl(file, FS_IOC_GETFLAGS, &flags) < 0 ? 0 : flags;
}

static void print_bytes(FILE *out, char mark, const char *bytes, size_t size)
{
    fputc(mark, out);
    for (size_t i = 0; i < size; i++)
        fprintf(out, "%02x", (unsigned char)bytes[i]);
}

/* Passes over the mark ahead of the digits. */
static char *parse_bytes(struct arena *arena, const char **text, size_t *size)
{
    *text += **text != '\0';
    *size = strspn(*text, "0123456789abcdef") / 2;
    char *bytes = arena_alloc(arena, *size + 1);
    for (size_t i = 0; i < *size; i++, *text += 2)
        bytes[i] = (char)strtoul((char[]){(*text)[0], (*text)[1], '\0'}, NULL, 16);
    return bytes;
}

const char *attributes_read(struct arena *arena, const struct spot *spot, uint32_t mode)
{
    AUTO_CLOSE int file = S_ISREG(mode) || S_ISDIR(mode) ? open_spot(spot) : -1;
    char *text = NULL;
    size_t size;
    FILE *out = file < 0 ? NULL : open_memstream(&text, &size);

    if (!out)
        return NULL;
    struct arena scratch = {0};
    string_list names = list_names(&scratch, file);
    char *value = names.count ? arena_alloc(&scratch, XATTR_SIZE_MAX) : NULL;
    fprintf(out, "%x", flags_of(file) & OWN_FLAGS);
    VEC_EACH (name, &names) {
        ssize_t length = fgetxattr(file, *name, value, XATTR_SIZE_MAX);
        if (length < 0)
            continue;
        print_bytes(out, ' ', *name, strlen(*name));
        print_bytes(out, '=', value, (size_t)length);
    }
    const char *copy = fclose(out) == 0 ? arena_strdup(arena, text) : NULL;
    free(text);
    arena_free(&scratch);
    return copy;
}

/* A sandbox cannot see other accounts' ids, and the mode stands for three entries of an ACL. */
static void blur_acl(char *value, size_t size, bool follows_mode)
{
    struct posix_acl_xattr_entry entry;

    for (size_t at = sizeof(struct posix_acl_xattr_header); at + sizeof(entry) <= size;
         at += sizeof(entry)) {
        memcpy(&entry, value + at, sizeof(entry));
        entry.e_id = 0;
        if (follows_mode && (le16toh(entry.e_tag) & (ACL_USER_OBJ | ACL_MASK | ACL_OTHER)))
            entry.e_perm = 0;
        memcpy(value + at, &entry, sizeof(entry));
    }
}

static uint64_t digest(const char *text)
{
    struct arena arena = {0};
    uint64_t sum = strtoul(text, NULL, 16);
    size_t size;

    for (text += strcspn(text, " "); *text;) {
        const char *name = parse_bytes(&arena, &text, &size);
        char *value = parse_bytes(&arena, &text, &size);
        uint64_t hash = path_hash(name);
        if (text_starts_with(name, "system.posix_acl_"))
            blur_acl(value, size, !strcmp(name, "system.posix_acl_access"));
        for (size_t i = 0; i < size; i++)
            hash = (hash ^ (unsigned char)value[i]) * FNV_PRIME;
        sum += hash ^ hash >> 32;
    }
    arena_free(&arena);
    return sum;
}

bool attributes_are_like(const char *one, const char *other)
{
    return digest(one) == digest(other);
}

static bool write_all(struct arena *arena, int file, const char *text)
{
    string_list present = list_names(arena, file);
    string_list wanted = {0};
    int now = flags_of(file);
    int flags = (now & ~OWN_FLAGS) | (int)(strtoul(text, NULL, 16) & OWN_FLAGS);
    size_t size;

    for (text += strcspn(text, " "); *text;) {
        const char *name = parse_bytes(arena, &text, &size);
        const char *value = parse_bytes(arena, &text, &size);
        VEC_PUSH(arena, &wanted, name);
        /* EINVAL is for an ACL that names other accounts, whose ids no sandbox can see. */
        if (fsetxattr(file, name, value, size, 0) < 0 && errno != EINVAL)
            return false;
    }
    VEC_EACH (name, &present)
        if (!string_list_has(&wanted, *name) && fremovexattr(file, *name) < 0)
            return false;
    return flags == now || ioctl(file, FS_IOC_SETFLAGS, &flags) == 0;
}

bool attributes_write(const struct spot *spot, const char *text)
{
    AUTO_CLOSE int file = open_spot(spot);
    struct arena arena = {0};
    bool is_written = file >= 0 && write_all(&arena, file, text);

    arena_free(&arena);
    return is_written;
}

void attributes_copy(int to, int from)
{
    struct arena arena = {0};
    string_list names = list_names(&arena, from);
    char *value = names.count ? arena_alloc(&arena, XATTR_SIZE_MAX) : NULL;

    VEC_EACH (name, &names) {
        ssize_t length = fgetxattr(from, *name, value, XATTR_SIZE_MAX);
        if (length >= 0)
            fsetxattr(to, *name, value, (size_t)length, 0);
    }
    arena_free(&arena);
}
