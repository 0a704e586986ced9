/*
 * To git, the cover over a hidden file is a change, or an error that stops "git add -A". So:
 *  - an untracked hidden path is added to info/exclude, unless a part of it can be written;
 *  - a tracked file gets a blank cover of the same size, and a filter that gives git the
 *    index's version in its place;
 *  - a folder with tracked files is closed, as git passes over what it may not look at. Where a
 *    grant opens a way through it, the tracked files along that way get blank covers.
 * All of this exists only inside.
 */
#include "lib/base/path.h"
#include "lib/git/index.h"
#include "lib/plan/cleaned.h"
#include "lib/plan/parts.h"

#include <ctype.h>
#include <string.h>

#define FILTER "sbxsh-hidden"
/* The attribute is shared by all worktrees, and in another the file may be in plain view. */
#define CLEAN "if test -w %f; then cat; else git cat-file blob :0:%f; fi"

enum {
    WAY_BLANK_LIMIT = 100 /* each takes a mount, and a run of the filter whenever git looks */
};

/* What is gathered for one repository. */
struct covers {
    struct git_index index;
    bool index_read;
    size_t *budget; /* shared by all repositories */
    string_list excludes;
    string_list attributes;
};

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

static void blank_out(struct builder *builder, struct covers *covers, const char *path,
                      const char *name)
{
    builder_add(builder, (struct rule){.kind = RULE_BLANK, .path = path});
    VEC_PUSH(builder->arena, &covers->attributes,
             arena_printf(builder->arena,
                          "%s filter=" FILTER " -text -ident !working-tree-encoding",
                          as_pattern(builder->arena, name)));
}

/* The folders from a hidden one down to each grant in it. */
struct ways {
    string_list folders;
    bool writable; /* some grant is */
};

static struct ways find_ways(struct builder *builder, const struct step *hidden)
{
    const struct step *steps = builder->plan->steps.items;
    struct ways ways = {0};

    for (const struct step *step = hidden + 1;
         step < steps + builder->plan->steps.count && path_within(step->path, hidden->path);
         step++) {
        ways.writable |= step_is_writable(step);
        if (&steps[step->parent] == hidden && step->kind != STEP_LINK)
            for (const char *way = hidden->path; strcmp(way, step->path) != 0;
                 way = path_toward(builder->arena, way, step->path))
                VEC_PUSH(builder->arena, &ways.folders, way);
    }
    return ways;
}

static void blank_out_ways(struct builder *builder, const struct repository *repository,
                           struct covers *covers, const struct step *hidden,
                           const string_list *ways)
{
    const char *folder = path_below(hidden->path, repository->tree);
    string_list paths = {0};
    struct stat info;

    VEC_EACH (name, &covers->index.names) {
        if (strncmp(*name, folder, strlen(folder)) != 0)
            continue;
        const char *path = path_join(builder->arena, repository->tree, *name);
        if (string_list_has(ways, path_parent(builder->arena, path)) &&
            plan_step_at(builder->plan, path) == hidden && lstat(path, &info) == 0 &&
            S_ISREG(info.st_mode))
            VEC_PUSH(builder->arena, &paths, path);
        if (paths.count > WAY_BLANK_LIMIT)
            return;
    }
    VEC_EACH (path, &paths)
        blank_out(builder, covers, *path, path_below(*path, repository->tree));
}

static void consider(struct builder *builder, const struct repository *repository,
                     struct covers *covers, const struct step *step)
{
    struct arena *arena = builder->arena;
    const char *path = step->path;
    const char *name = path_below(path, repository->tree);
    struct ways ways = find_ways(builder, step);
    struct stat info;

    /* What is absent now gets its cover as soon as someone makes it. */
    if (!ways.writable)
        VEC_PUSH(arena, &covers->excludes, as_pattern(arena, name));
    if (lstat(path, &info) < 0)
        return;
    if (!covers->index_read)
        covers->index = git_index_read(arena, repository->folder, covers->budget);
    covers->index_read = true;
    bool is_folder = S_ISDIR(info.st_mode);
    if (!is_folder && git_index_has(&covers->index, name, false)) {
        blank_out(builder, covers, path, name);
    } else if (!is_folder || !covers->index.known || git_index_has(&covers->index, name, true)) {
        builder_add(builder, (struct rule){.kind = RULE_CLOSE, .path = path});
        if (ways.folders.count)
            blank_out_ways(builder, repository, covers, step, &ways.folders);
    }
}

static void append_lines(struct builder *builder, const char *folder, const char *name,
                         const string_list *lines)
{
    const char *path = path_join(builder->arena, folder, name);
    struct stat info;

    /* The copy is made in memory. */
    if (!lines->count ||
        (stat(path, &info) == 0 && !git_spend(builder, path, (size_t)info.st_size)))
        return;
    const char *text = arena_printf(builder->arena, "\n%s", builder_join_lines(builder, lines));
    struct resolved found;
    struct cleaned_file *cleaned =
        builder_resolve(builder, &found, path) ? cleaned_find(builder, found.path) : NULL;
    if (cleaned && cleaned->readable) {
        cleaned->text = arena_printf(builder->arena, "%s%s", cleaned->text, text);
        return;
    }
    builder_restrict(builder, (struct rule){.kind = RULE_COPY,
                                            .path = path,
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
    covers->index_read = false;
    VEC_EACH (step, &builder->plan->steps) {
        if (!path_within(step->path, repository->tree) || !strcmp(step->path, repository->tree) ||
            strstr(step->path + strlen(repository->tree), "/.git/"))
            continue;
        if (step->kind == STEP_HIDE)
            consider(builder, repository, covers, step);
        else if (is_held_by_file(step))
            VEC_PUSH(builder->arena, &covers->excludes,
                     as_pattern(builder->arena, path_below(step->path, repository->tree)));
    }
}

/* Worktrees share one info folder, so the first of them stands for all. */
static void add_for(struct builder *builder, const struct repository *first, size_t *budget)
{
    struct covers covers = {0};

    covers.budget = budget;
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
    size_t budget = GIT_INDEX_BUDGET;

    VEC_EACH (repository, &builder->repositories)
        if (grants_touch(builder, repository->common))
            add_for(builder, repository, &budget);
    if (builder->rules.count != rules_before)
        rules_to_steps(builder->plan, builder->arena, &builder->rules);
}
