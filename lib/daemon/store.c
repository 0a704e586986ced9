#include "lib/daemon/store.h"

#include "lib/base/io.h"
#include "lib/daemon/folders.h"
#include "lib/daemon/places.h"
#include "lib/wire/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    NAME_LIMIT = 128
};

static bool is_key(const char *name)
{
    size_t length = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789");

    return length > 0 && length <= NAME_LIMIT && !strchr("0123456789", name[0]) &&
           (!name[length] || (name[length] == '@' && name[length + 1] && !strchr(name, '/')));
}

bool store_check_name(const char *name, struct error *err)
{
    return (is_key(name) && !strchr(name, '@')) ||
           error_set(err,
                     "a secret is named as its variable: up to %d letters, digits and "
                     "underscores, with no digit first",
                     NAME_LIMIT);
}

const char *store_key(struct arena *arena, const char *name, const char *user)
{
    return user ? arena_printf(arena, "%s@%s", name, user) : name;
}

/* Leaves `folder` at -1 if there is no store. */
static bool open_store(int *folder, struct error *err)
{
    return folder_open(folder, SECRETS_FOLDER, FOLDER_PRIVATE, err);
}

static int by_bytes(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

bool store_list(string_list *keys, struct arena *arena, struct error *err)
{
    AUTO_CLOSE int folder = -1;

    *keys = (string_list){0};
    if (!open_store(&folder, err))
        return false;
    if (folder < 0)
        return true;
    AUTO_CLOSEDIR DIR *dir = io_opendir(folder, ".", 0);
    for (const struct dirent *entry; dir && (entry = io_next_entry(dir));)
        if (is_key(entry->d_name))
            VEC_PUSH(arena, keys, arena_strdup(arena, entry->d_name));
    if (errno)
        return error_set(err, "cannot list " SECRETS_FOLDER ": %m");
    if (keys->count)
        qsort(keys->items, keys->count, sizeof(*keys->items), by_bytes);
    return true;
}

string_list store_versions(struct arena *arena)
{
    string_list versions = {0};
    struct stat info;

    if (stat(SECRETS_FOLDER, &info) == 0)
        VEC_PUSH(arena, &versions,
                 arena_printf(arena, "store=%jd.%ld", (intmax_t)info.st_mtim.tv_sec,
                              info.st_mtim.tv_nsec));
    return versions;
}

bool store_get(const char **value, struct arena *arena, const char *key, struct error *err)
{
    AUTO_CLOSE int folder = -1;

    *value = NULL;
    if (!open_store(&folder, err))
        return false;
    if (folder < 0 || !is_key(key))
        return true;
    *value = io_read_file(arena, folder, key, DAEMON_SECRET_LIMIT, NULL);
    return *value || errno == ENOENT ||
           error_set(err, "cannot read the secret %s: %m; as root, set it again", key);
}

bool store_find(const char **value, struct arena *arena, const char *user, const char *name,
                struct error *err)
{
    return store_get(value, arena, store_key(arena, name, user), err) &&
           (*value || store_get(value, arena, name, err));
}

const char *store_read_replaced(struct arena *arena, const char *key, size_t *length)
{
    return is_key(key)
               ? io_read_file(arena, AT_FDCWD, arena_printf(arena, REPLACED_FOLDER "/%s", key),
                              STORE_REPLACED_COUNT * (DAEMON_SECRET_LIMIT + 1UL), length)
               : NULL;
}
