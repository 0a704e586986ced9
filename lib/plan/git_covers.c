/*
 * To git, the cover over a hidden file is a change, or an error that stops "git add -A". So:
 *  - an untracked hidden path is added to info/exclude;
 *  - a tracked file gets a blank cover of the same size, and a filter that gives git the
 *    index's version in its place;
 *  - a folder with tracked files is closed, as git passes over what it may not look at.
 * All of this exists only inside.
 */
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/plan/parts.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#define FILTER "sbxsh-hidden"
/* The attribute is shared by all worktrees, and in another the file may be in plain view. */
#define CLEAN "if test -w %f; then cat; else git cat-file blob :0:%f; fi"

enum {
    INDEX_LIMIT = 512 << 20
};

/* What is gathered for one repository. */
struct covers {
    const char *index;
    size_t index_size;
    string_list excludes;
    string_list attributes;
};

/*
 * In versions 2 and 3 of the index each path stands whole, after its length in twelve bits or
 * after two bytes of further flags. In any other form a path may be missed: it then stays closed.
 */
static bool index_has(const struct covers *covers, const char *name, bool is_folder)
{
    size_t length = strlen(name);
    const char *end = covers->index + covers->index_size;
    const char *at = covers->index + 12;

    if (covers->index_size < 12 || memcmp(covers->index, "DIRC\0\0\0", 7) != 0 ||
        covers->index[7] > 3)
        return is_folder;
    for (; (at = memmem(at, (size_t)(end - at), name, length)); at++) {
        const unsigned char *flags = (const unsigned char *)at - (at[-1] ? 2 : 4);
        if (at[length] == (is_folder ? '/' : '\0') &&
            (is_folder || (size_t)((flags[0] & 0xf) << 8 | flags[1]) == length))
            return true;
    }
    return false;
}

/* A pattern for this one path that both info/exclude and info/attributes can read. */
static const char *as_pattern(struct arena *arena, const char *name)
{
    char *pattern = arena_alloc(arena, strlen(name) * sizeof("[[:space:]]") + 2);
    char *end = stpcpy(pattern, "/");

    for (; *name; name++) {
        if (isspace((unsigned char)*name)) {
            end = stpcpy(end, "[[:space:]]");
            continue;
        }
        if (strchr("*?[\\", *name))
            *end++ = '\\';
        *end++ = *name;
    }
    return pattern;
}

static void consider(struct builder *builder, const struct repository *repository,
                     struct covers *covers, const char *path)
{
    struct arena *arena = builder->arena;
    const char *name = path_below(path, repository->top);
    const char *pattern = as_pattern(arena, name);
    struct stat info;

    if (lstat(path, &info) < 0)
        return;
    if (!covers->index)
        covers->index = io_read_file(arena, AT_FDCWD, path_join(arena, repository->folder, "index"),
                                     INDEX_LIMIT, &covers->index_size);
    VEC_PUSH(arena, &covers->excludes, pattern);
    bool is_folder = S_ISDIR(info.st_mode);
    if (covers->index && !is_folder && index_has(covers, name, false)) {
        builder_add(builder, (struct rule){.kind = RULE_BLANK, .path = path});
        VEC_PUSH(arena, &covers->attributes,
                 arena_printf(arena, "%s filter=" FILTER " -text -ident !working-tree-encoding",
                              pattern));
    } else if (!is_folder || !covers->index || index_has(covers, name, true)) {
        builder_add(builder, (struct rule){.kind = RULE_CLOSE, .path = path});
    }
}

static void append_lines(struct builder *builder, const char *folder, const char *name,
                         const string_list *lines)
{
    size_t size = 2;

    VEC_EACH (line, lines)
        size += strlen(*line) + 1;
    char *text = arena_alloc(builder->arena, size);
    char *end = stpcpy(text, "\n");
    VEC_EACH (line, lines)
        end = stpcpy(stpcpy(end, *line), "\n");
    if (lines->count)
        builder_restrict(builder, (struct rule){.kind = RULE_COPY,
                                                .path = path_join(builder->arena, folder, name),
                                                .text = text,
                                                .placeholder = {PLACEHOLDER_FILE, ""}});
}

/* In the environment, and for a git that was started without it, in the repository's settings. */
static void define_filter(struct builder *builder, const struct repository *repository)
{
    const char *settings[] = {"filter." FILTER ".clean",    CLEAN,
                              "filter." FILTER ".smudge",   "cat",
                              "filter." FILTER ".required", "true"};
    string_list lines = {0};

    if (!builder->git_settings.count)
        for (size_t i = 0; i < COUNT_OF(settings); i++)
            VEC_PUSH(builder->arena, &builder->git_settings, settings[i]);
    if (builder->policy->allow_git_config.on)
        return;
    VEC_PUSH(builder->arena, &lines,
             "[filter \"" FILTER "\"]\n\tclean = \"" CLEAN "\"\n\tsmudge = cat\n\trequired = true");
    append_lines(builder, repository->common, "config", &lines);
}

/* A placeholder that is a regular file would be staged like any other. */
static bool is_held_by_file(const struct step *step)
{
    struct stat info;

    return step->placeholder.kind == PLACEHOLDER_FILE &&
           (lstat(step->path, &info) < 0 || placeholder_marked(&info));
}

static void gather(struct builder *builder, const struct repository *repository,
                   struct covers *covers)
{
    covers->index = NULL;
    VEC_EACH (step, &builder->plan->steps) {
        if (!path_within(step->path, repository->top) || !strcmp(step->path, repository->top) ||
            strstr(step->path + strlen(repository->top), "/.git/"))
            continue;
        if (step->kind == STEP_HIDE)
            consider(builder, repository, covers, step->path);
        else if (is_held_by_file(step))
            VEC_PUSH(builder->arena, &covers->excludes,
                     as_pattern(builder->arena, path_below(step->path, repository->top)));
    }
}

/* Worktrees share one info folder, so the first of them stands for all. */
static void add_for(struct builder *builder, const struct repository *first)
{
    struct covers covers = {0};

    VEC_EACH (other, &builder->repositories) {
        if (strcmp(other->common, first->common) != 0)
            continue;
        if (other < first)
            return;
        gather(builder, other, &covers);
    }
    append_lines(builder, first->common, "info/exclude", &covers.excludes);
    append_lines(builder, first->common, "info/attributes", &covers.attributes);
    if (covers.attributes.count)
        define_filter(builder, first);
}

void git_covers_add(struct builder *builder)
{
    size_t rules_before = builder->rules.count;

    VEC_EACH (repository, &builder->repositories)
        if (grants_touch(builder, repository->common))
            add_for(builder, repository);
    if (builder->rules.count != rules_before)
        rules_to_steps(builder->plan, builder->arena, &builder->rules);
}
