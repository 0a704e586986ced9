#include "lib/policy/load.h"

#include "lib/base/io.h"
#include "lib/policy/entry.h"
#include "lib/policy/merge.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct loader {
    struct arena *arena;
    struct error *err;
    layer_list layers;
    string_list files;
};

/* A dangling link is not absent: what it led to may have held denials. */
static bool is_absent(const char *path)
{
    struct stat info;

    return lstat(path, &info) < 0 && errno == ENOENT;
}

static bool fail_to_read(struct loader *loader, const char *path)
{
    int cause = errno;

    if (cause == EINVAL)
        return error_set(loader->err,
                         "%s: not a regular file; policy is not read from a pipe, device or folder",
                         path);
    if (cause == EFBIG)
        return error_set(loader->err, "%s: larger than %d bytes", path, DOCUMENT_MAX_BYTES);
    if (cause == ENOENT && !is_absent(path))
        return error_set(loader->err, "%s: a link that leads nowhere", path);
    return error_set(loader->err, "%s: cannot be read: %s", path, strerror(cause));
}

static bool add_document(struct loader *loader, enum scope scope, const struct document *document)
{
    struct layer layer = {.scope = scope};

    if (!layer_parse(&layer, loader->arena, document, loader->err))
        return false;
    VEC_PUSH(loader->arena, &loader->layers, layer);
    return true;
}

static bool add_file(struct loader *loader, enum scope scope, const char *path)
{
    bool conf = fnmatch("*.conf", path, FNM_CASEFOLD) == 0;
    struct document document = {.name = path, .syntax = conf ? SYNTAX_CONF : SYNTAX_JSON};

    document.text =
        io_read_file(loader->arena, AT_FDCWD, path, DOCUMENT_MAX_BYTES, &document.length);
    if (!document.text)
        return fail_to_read(loader, path);
    VEC_PUSH(loader->arena, &loader->files, path);
    return add_document(loader, scope, &document);
}

static int by_bytes(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool add_drop_ins(struct loader *loader, const char *folder)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, folder, 0);
    string_list paths = {0};

    if (!dir)
        return fail_to_read(loader, folder);
    for (const struct dirent *entry; (entry = io_next_entry(dir));) {
        if (fnmatch("*.conf", entry->d_name, FNM_PERIOD) == 0)
            VEC_PUSH(loader->arena, &paths,
                     arena_printf(loader->arena, "%s/%s", folder, entry->d_name));
    }
    if (errno)
        return fail_to_read(loader, folder);
    if (paths.count)
        qsort(paths.items, paths.count, sizeof(*paths.items), by_bytes);
    VEC_EACH (path, &paths) {
        if (!add_file(loader, SCOPE_MANAGED, *path))
            return false;
    }
    return true;
}

static bool add_managed(struct loader *loader, const char *folder)
{
    if (!folder || is_absent(folder))
        return true;
    AUTO_CLOSE int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fail_to_read(loader, folder);
    const char *file = arena_printf(loader->arena, "%s/policy.conf", folder);
    const char *drop_ins = arena_printf(loader->arena, "%s/policy.d", folder);
    return (is_absent(file) || add_file(loader, SCOPE_MANAGED, file)) &&
           (is_absent(drop_ins) || add_drop_ins(loader, drop_ins));
}

static bool add_one_settings(struct loader *loader, const char *argument)
{
    struct document document = {.name = "--settings",
                                .syntax = SYNTAX_JSON,
                                .text = argument,
                                .length = strlen(argument),
                                .one_line = !strchr(argument, '\n')};

    if (!*argument)
        return error_set(loader->err, "--settings: the value is empty");
    if (argument[strspn(argument, " \t\r\n")] == '{')
        return add_document(loader, SCOPE_FLAG, &document);
    return add_file(loader, SCOPE_FLAG, arena_strdup(loader->arena, argument));
}

static bool add_settings(struct loader *loader, const string_list *arguments)
{
    const struct setting *mode = merge_managed_setting(&loader->layers, "sandbox.userSettings");

    if (arguments->count && mode && !strcmp(mode->text, "ignore")) {
        struct layer layer = {.scope = SCOPE_FLAG};
        VEC_PUSH(loader->arena, &layer.notices,
                 arena_printf(loader->arena,
                              "--settings is ignored: managed policy sets userSettings = "
                              "\"ignore\" (%s)",
                              mode->origin.source));
        VEC_PUSH(loader->arena, &loader->layers, layer);
        return true;
    }
    for (size_t i = 0; i < arguments->count; i++) {
        if (!add_one_settings(loader, arguments->items[i]))
            return false;
    }
    return true;
}

static bool add_flag(struct loader *loader, const char *flag, const struct key *key,
                     const string_list *values)
{
    struct arena *arena = loader->arena;
    struct setting setting = {.key = key, .origin = {SCOPE_FLAG, flag}};
    struct layer layer = {.scope = SCOPE_FLAG};

    for (size_t i = 0; i < values->count; i++) {
        const char *value = values->items[i];
        if (!*value)
            return error_set(loader->err, "%s: the value is empty", flag);
        const char *text = entry_check(arena, key, arena_strdup(arena, value), loader->err);
        if (!text)
            return error_set(loader->err, "%s: %s", flag, loader->err->text);
        VEC_PUSH(arena, &setting.list, (struct policy_text){text, setting.origin});
    }
    VEC_PUSH(arena, &layer.settings, setting);
    VEC_PUSH(arena, &loader->layers, layer);
    return true;
}

bool policy_load(struct policy *policy, struct arena *arena, const struct policy_sources *sources,
                 struct error *err)
{
    struct loader loader = {.arena = arena, .err = err};

    if (!add_managed(&loader, sources->managed_folder))
        return error_set(err, "%s; nothing runs until an admin corrects this", err->text);
    if (!add_settings(&loader, &sources->settings))
        return error_set(err, "%s; correct this, or leave out that --settings", err->text);
    if (!add_flag(&loader, "--add-dir", key_added_dirs(), &sources->added_dirs) ||
        !add_flag(&loader, "--allow-host", key_find("sandbox.network.allowedDomains"),
                  &sources->allowed_hosts))
        return false;
    policy_merge(policy, arena, &loader.layers);
    policy->files = loader.files;
    return true;
}
