#include "lib/policy/managed.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/fs/resolve.h"
#include "lib/policy/parse/document.h"
#include "lib/policy/parse/file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sha2.h>
#include <stdlib.h>
#include <string.h>

/* In this order, so that sbxsh's own files have the last word. */
static const struct product {
    enum document_kind kind;
    const char *folder; /* beside sbxsh's; NULL for that one */
    const char *file;
    const char *drop_ins;
    const char *pattern;
} products[] = {
    {DOCUMENT_COPILOT, COPILOT_MANAGED_NAME, "managed-settings.json", NULL, NULL},
    {DOCUMENT_CLAUDE, CLAUDE_MANAGED_NAME, "managed-settings.json", "managed-settings.d", "*.json"},
    {DOCUMENT_SBXSH, NULL, "policy.conf", "policy.d", "*.conf"},
};

struct reading {
    policy_documents *documents;
    struct arena *arena;
    bool roots_only;
    struct error *err;
    const char *draft; /* the folder that stands for POLICY_FOLDER, or NULL */
};

static bool check_upward(const struct reading *reading, const char *file, const char *path)
{
    struct stat info;

    for (;; path = path_parent(reading->arena, path)) {
        if (stat(path, &info) < 0)
            return policy_file_fail(path, reading->err);
        if (info.st_uid != 0 || (info.st_mode & (S_IWGRP | S_IWOTH)))
            return error_set(reading->err,
                             "%s: not root's alone; run chown root %s and chmod go-w %s", file,
                             path, path);
        if (!path[1])
            return true;
    }
}

static bool check_owner(const struct reading *reading, const char *path)
{
    struct resolved found;

    if (!reading->roots_only)
        return true;
    if (!resolve_path(&found, reading->arena, path))
        return policy_file_fail(path, reading->err);
    VEC_EACH (link, &found.links)
        if (!check_upward(reading, path, path_parent(reading->arena, link->path)))
            return false;
    if (found.state == RESOLVED_ABSENT) {
        errno = ENOENT;
        return policy_file_fail(path, reading->err);
    }
    return check_upward(reading, path, found.path);
}

static const char *read_document(struct reading *reading, const char *path, enum document_kind kind)
{
    const char *file = path;

    /* A draft may include its own files by the paths that they will have. */
    if (reading->draft && kind == DOCUMENT_INCLUDED && path_within(path, POLICY_FOLDER) &&
        !path_within(path, reading->draft))
        file = path_join(reading->arena, reading->draft, path_below(path, POLICY_FOLDER));
    const char *text =
        check_owner(reading, file) ? policy_file_read(reading->arena, file, reading->err) : NULL;

    if (text)
        VEC_PUSH(reading->arena, reading->documents, (struct policy_document){path, kind, text});
    return text;
}

static bool has_included(const struct reading *reading, const char *path)
{
    VEC_EACH (document, reading->documents)
        if (document->kind == DOCUMENT_INCLUDED && !strcmp(document->name, path))
            return true;
    return false;
}

/* Past the comment or the string that starts at `at`, or else past one byte. */
static const char *skip(const char *at)
{
    if (*at == '#' || text_starts_with(at, "//"))
        return at + strcspn(at, "\r\n");
    if (text_starts_with(at, "/*"))
        return (at = strstr(at + 2, "*/")) ? at + 2 : "";
    if (*at == '"')
        for (at++; *at && *at != '"';)
            at += *at == '\\' && at[1] ? 2 : 1;
    return *at ? at + 1 : at;
}

/*
 * Reads what each @include names. Root runs this, so it judges nothing: syntax.c refuses a line
 * that is malformed, and includes that go on past `left`.
 */
static bool add_included(struct reading *reading, const char *path, const char *text, int *left)
{
    struct arena *arena = reading->arena;

    for (const char *at = text; *at && *left; at = skip(at)) {
        const char *name = text_starts_with(at, "@include") ? at + strlen("@include") : "";
        name += strspn(name, " \t");
        size_t length = *name == '"' ? strcspn(++name, "\"\\\n") : 0;
        const char *file =
            length && name[length] == '"'
                ? path_join(arena, path_parent(arena, path), arena_strndup(arena, name, length))
                : NULL;
        if (!file || has_included(reading, file))
            continue;
        --*left;
        const char *included = read_document(reading, file, DOCUMENT_INCLUDED);
        unsigned line = 1;
        for (const char *each = text; !included && each < at; each++)
            line += *each == '\n';
        if (!included)
            return error_set(reading->err, "%s:%u: %s", path, line, reading->err->text);
        if (!add_included(reading, file, included, left))
            return false;
    }
    return true;
}

static bool add_file(struct reading *reading, const char *path, enum document_kind kind)
{
    const char *text = read_document(reading, path, kind);

    return text && (kind != DOCUMENT_SBXSH || !strstr(text, "@include") ||
                    add_included(reading, path, text, &(int){INCLUDE_MAX_FILES}));
}

static int by_bytes(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool add_drop_ins(struct reading *reading, const char *folder, const struct product *product)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, folder, 0);
    string_list paths = {0};

    if (!dir)
        return policy_file_fail(folder, reading->err);
    for (const struct dirent *entry; (entry = io_next_entry(dir));) {
        if (fnmatch(product->pattern, entry->d_name, FNM_PERIOD) == 0)
            VEC_PUSH(reading->arena, &paths, path_join(reading->arena, folder, entry->d_name));
    }
    if (errno)
        return policy_file_fail(folder, reading->err);
    if (paths.count)
        qsort(paths.items, paths.count, sizeof(*paths.items), by_bytes);
    VEC_EACH (path, &paths) {
        if (!add_file(reading, *path, product->kind))
            return false;
    }
    return check_owner(reading, folder);
}

static bool add_product(struct reading *reading, const char *folder, const struct product *product)
{
    if (policy_file_absent(folder))
        return true;
    AUTO_CLOSE int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return policy_file_fail(folder, reading->err);
    const char *file = path_join(reading->arena, folder, product->file);
    const char *drop_ins =
        product->drop_ins ? path_join(reading->arena, folder, product->drop_ins) : NULL;
    return check_owner(reading, folder) &&
           (policy_file_absent(file) || add_file(reading, file, product->kind)) &&
           (!drop_ins || policy_file_absent(drop_ins) || add_drop_ins(reading, drop_ins, product));
}

static const char *folder_of(struct arena *arena, const char *ours, const struct product *product)
{
    return product->folder ? path_join(arena, path_parent(arena, ours), product->folder) : ours;
}

string_list policy_managed_folders(struct arena *arena, const char *folder)
{
    string_list folders = {0};

    for (size_t i = 0; i < COUNT_OF(products); i++) {
        const char *top = folder_of(arena, folder, &products[i]);
        VEC_PUSH(arena, &folders, top);
        if (products[i].drop_ins)
            VEC_PUSH(arena, &folders, path_join(arena, top, products[i].drop_ins));
    }
    return folders;
}

static bool add_products(struct reading *reading, const char *folder)
{
    *reading->documents = (policy_documents){0};
    for (const struct product *each = products; each < products + COUNT_OF(products); each++) {
        bool drafted = reading->draft && each->kind == DOCUMENT_SBXSH;
        if (!add_product(reading,
                         drafted ? reading->draft : folder_of(reading->arena, folder, each), each))
            return false;
    }
    return true;
}

static void mark_tolerated(policy_documents *documents, struct arena *arena)
{
    const char *list = NULL;
    char sum[SHA256_DIGEST_STRING_LENGTH];

    VEC_EACH (each, documents) {
        if (each->kind != DOCUMENT_SBXSH)
            continue;
        list = list ?: io_read_file(arena, AT_FDCWD, TOLERATED_FILE, 1 << 20, NULL);
        if (!list)
            return;
        if (strstr(list, each->name) && SHA256File(each->name, sum) &&
            strstr(list, arena_printf(arena, "%s  %s\n", sum, each->name)))
            each->kind = DOCUMENT_TOLERATED;
    }
}

bool policy_read_managed(policy_documents *documents, struct arena *arena, const char *folder,
                         bool roots_only, struct error *err)
{
    if (!add_products(&(struct reading){documents, arena, roots_only, err, NULL}, folder))
        return false;
    mark_tolerated(documents, arena);
    return true;
}

bool policy_read_draft(policy_documents *documents, struct arena *arena, const char *draft,
                       struct error *err)
{
    return add_products(&(struct reading){documents, arena, false, err, draft}, POLICY_FOLDER);
}

bool policy_read_managed_file(policy_documents *documents, struct arena *arena, const char *path,
                              enum document_kind kind, struct error *err)
{
    *documents = (policy_documents){0};
    return add_file(&(struct reading){documents, arena, false, err, NULL}, path, kind);
}

bool policy_documents_equal(const policy_documents *one, const policy_documents *other)
{
    if (one->count != other->count)
        return false;
    for (size_t i = 0; i < one->count; i++) {
        const struct policy_document *a = &one->items[i];
        const struct policy_document *b = &other->items[i];
        if (a->kind != b->kind || strcmp(a->name, b->name) != 0 || strcmp(a->text, b->text) != 0)
            return false;
    }
    return true;
}
