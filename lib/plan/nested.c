/* Finds the repositories below a folder, and has them protected. */
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/plan/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

enum {
    /* To look at this many folders costs no more than to ask the session. */
    SHORT_SEARCH = 32
};

struct search {
    struct builder *builder;
    size_t allowance; /* of folders; the search stops rather than pass it */
    bool obstructed;  /* by a folder that cannot be listed */
    string_list found;
};

static bool may_have(int parent, const char *folder, const char *name)
{
    char path[NAME_MAX + sizeof("/.git")];
    struct stat info;

    stpcpy(stpcpy(stpcpy(path, folder), "/"), name);
    return fstatat(parent, path, &info, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT;
}

/* Returns false once the allowance is spent. node_modules has many folders and no checkouts. */
static bool search_below(struct search *search, const char *folder, long depth)
{
    struct builder *builder = search->builder;
    size_t rules = builder->rules.count;
    struct stat info = {0};

    /* On most file systems a folder has two links, and one for each subfolder. */
    if (depth <= 0 || (stat(folder, &info) == 0 && info.st_nlink == 2))
        return true;
    if (info.st_nlink > 2 && info.st_nlink - 2 > search->allowance)
        return false;
    string_list folders = builder_list(builder, folder, DT_DIR);
    search->obstructed |= builder->rules.count != rules;
    if (folders.count > search->allowance)
        return false;
    search->allowance -= folders.count;

    AUTO_CLOSE int parent = open(folder, O_PATH | O_CLOEXEC);
    VEC_EACH (path, &folders) {
        const char *name = path_name(*path);
        if (!strcmp(name, ".git") || !strcmp(name, "node_modules"))
            continue;
        if (strlen(name) > NAME_MAX || may_have(parent, name, ".git") ||
            may_have(parent, name, "HEAD"))
            VEC_PUSH(builder->arena, &search->found, *path);
        if (!search_below(search, *path, depth - 1))
            return false;
    }
    return true;
}

static bool protect(struct builder *builder, const char *folder)
{
    bool is_repository = git_protect(builder, folder);

    if (is_repository)
        protected_add_existing(builder, folder);
    return is_repository;
}

static bool protect_within(struct builder *builder, const char *root, long depth, size_t allowance)
{
    struct search search = {.builder = builder, .allowance = allowance};

    if (!search_below(&search, root, depth))
        return false;
    VEC_EACH (folder, &search.found)
        protect(builder, *folder);
    return true;
}

void nested_protect(struct builder *builder, const char *folder, long depth)
{
    protect_within(builder, folder, depth, SIZE_MAX);
}

/* Returns false if the session has not searched there, or one of its finds has moved. */
static bool protect_recalled(struct builder *builder, const char *root)
{
    const struct surveyor *surveyor = builder->caller->surveyor;
    struct repository_cache known = {0};
    bool complete = false;

    if (surveyor && !builder->failed)
        builder->failed = !surveyor->recall(surveyor->owner, &known, builder->err);
    VEC_EACH (searched, &known.roots)
        complete |= !strcmp(*searched, root);
    VEC_EACH (folder, &known.repositories)
        complete = complete && (!path_within(*folder, root) || protect(builder, *folder));
    return complete;
}

void nested_protect_project(struct builder *builder, const char *root)
{
    long depth = builder->policy->protect_depth.value;
    struct repository_cache *survey = &builder->plan->survey;
    struct search search = {.builder = builder, .allowance = SIZE_MAX};

    if (protect_within(builder, root, depth, SHORT_SEARCH) || protect_recalled(builder, root))
        return;
    search_below(&search, root, depth);
    VEC_EACH (folder, &search.found)
        if (protect(builder, *folder))
            VEC_PUSH(builder->arena, &survey->repositories, *folder);
    if (!search.obstructed)
        VEC_PUSH(builder->arena, &survey->roots, root);
}
