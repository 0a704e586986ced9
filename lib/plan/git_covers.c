/*
 * To git, the cover over a hidden file is a change, or an error that stops "git add -A". So:
 *  - an untracked hidden path is added to info/exclude, unless a part of it can be written;
 *  - a tracked file gets a blank cover of the same size, and a filter that gives git the
 *    index's version in its place;
 *  - a folder with tracked files is closed, and they get blank covers too. If they are too many,
 *    only those along the way to a grant do: most of git passes over what it may not look at.
 * All of this exists only inside. Should git get round it, the guard refuses the new index.
 */
#include "lib/base/path.h"
#include "lib/git/index.h"
#include "lib/plan/cleaned.h"
#include "lib/plan/parts.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#define FILTER "sbxsh-hidden"
/* The attribute is shared by all worktrees, and in another the file may be in plain view. */
#define CLEAN "if test -w %f; then cat; else git cat-file blob :0:%f; fi"
#define FILTER_TEXT \
    "\n[filter \"" FILTER "\"]\n\tclean = \"" CLEAN "\"\n\tsmudge = cat\n\trequired = true\n"
#define SYSTEM_SETTINGS "/etc/gitconfig"

#define INFO_REASON "the sandbox adds to it, so that git passes over hidden files"
#define STAND_IN_REASON                                                                          \
    INFO_REASON ", and must stand in for the whole folder until \"attributes\" and \"exclude\" " \
                "exist there"

enum {
    BLANK_LIMIT = 100 /* each takes a mount, and a run of the filter whenever git looks */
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

/*
 * Covers the tracked files in a hidden folder: those in `ways`, or for NULL all of them. Does
 * nothing, and says so, if they are too many, or if one of all is no regular file.
 */
static bool blank_out_folder(struct builder *builder, const struct repository *repository,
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
        if ((ways && !string_list_has(ways, path_parent(builder->arena, path))) ||
            plan_step_at(builder->plan, path) != hidden)
            continue;
        if (builder_stat(builder, path, &info, AT_SYMLINK_NOFOLLOW) && S_ISREG(info.st_mode))
            VEC_PUSH(builder->arena, &paths, path);
        else if (!ways)
            return false;
        if (paths.count > BLANK_LIMIT)
            return false;
    }
    VEC_EACH (path, &paths)
        blank_out(builder, covers, *path, path_below(*path, repository->tree));
    return true;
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
    if (!builder_stat(builder, path, &info, AT_SYMLINK_NOFOLLOW))
        return;
    if (!covers->index_read) {
        recorder_stamp(builder->recorder, path_join(arena, repository->folder, "index"));
        covers->index = git_index_read(arena, repository->folder, covers->budget);
    }
    covers->index_read = true;
    bool is_folder = S_ISDIR(info.st_mode);
    bool is_tracked = git_index_has(&covers->index, name, is_folder);
    if (is_tracked)
        VEC_PUSH(arena, &builder->plan->names.tracked,
                 (struct name_tracked){repository->folder, name, path});
    if (is_tracked && !is_folder) {
        blank_out(builder, covers, path, name);
    } else if (is_tracked || !is_folder || !covers->index.known) {
        builder_add(builder, (struct rule){.kind = RULE_CLOSE, .path = path});
        if (is_tracked && !blank_out_folder(builder, repository, covers, step, NULL) &&
            ways.folders.count)
            blank_out_folder(builder, repository, covers, step, &ways.folders);
    }
}

static const char *info_text(struct builder *builder, const char *path, const string_list *lines)
{
    return arena_printf(builder->arena, "%s\n%s",
                        git_read_file(builder, path, GIT_CONFIG_LIMIT) ?: "",
                        builder_join_lines(builder, lines));
}

/*
 * A mount needs something to sit on, and nothing may be made in the repository. So where one of
 * the two files is absent, the whole folder gets a read-only stand-in.
 */
static void add_info(struct builder *builder, const char *common, const struct covers *covers)
{
    struct arena *arena = builder->arena;
    const char *folder = builder_folder(builder, path_join(arena, common, "info"));
    const string_list *lines[] = {&covers->excludes, &covers->attributes};
    const char *names[] = {"exclude", "attributes"};
    bool lacks_one = false;

    for (size_t i = 0; folder && i < COUNT_OF(names); i++) {
        names[i] = path_join(arena, folder, names[i]);
        lacks_one |= lines[i]->count && !builder_stat(builder, names[i], NULL, 0);
    }
    for (size_t i = 0; folder && i < COUNT_OF(names); i++)
        if (lacks_one)
            builder_add_own(builder, names[i], STEP_FILE, info_text(builder, names[i], lines[i]));
        else if (lines[i]->count && git_read_file(builder, names[i], GIT_CONFIG_LIMIT))
            builder_restrict(
                builder, (struct rule){.kind = RULE_COPY,
                                       .path = names[i],
                                       .reason = INFO_REASON,
                                       .text = arena_printf(
                                           arena, "\n%s", builder_join_lines(builder, lines[i]))});
    if (!lacks_one)
        return;
    builder_add(builder, (struct rule){.kind = RULE_OWN,
                                       .path = folder,
                                       .reason = STAND_IN_REASON,
                                       .own = STEP_FOLDER});
    string_list others = builder_list(builder, folder, DT_REG);
    VEC_EACH (path, &others)
        if (strcmp(*path, names[0]) != 0 && strcmp(*path, names[1]) != 0)
            builder_add(builder,
                        (struct rule){.kind = RULE_SHOW, .path = *path, .reason = INFO_REASON});
}

/* Only where commands could not write the file anyway: a copy would stop `git config`. */
static void append_filter(struct builder *builder, const char *path)
{
    struct resolved found;

    if (!builder_resolve(builder, &found, path) || found.state != RESOLVED_PRESENT)
        return;
    struct cleaned_file *cleaned = cleaned_find(builder, found.path);
    const char **copy = cleaned && cleaned->readable ? &cleaned->text : NULL;
    VEC_EACH (rule, &builder->rules)
        if (!cleaned && rule->kind == RULE_COPY && !strcmp(rule->path, found.path))
            copy = &rule->text;
    if (copy && !strstr(*copy, FILTER_TEXT))
        *copy = arena_printf(builder->arena, "%s%s", *copy, FILTER_TEXT);
    else if (!copy && plan_step_at(builder->plan, found.path)->kind == STEP_READ &&
             git_read_file(builder, found.path, GIT_CONFIG_LIMIT))
        builder_restrict(builder, (struct rule){.kind = RULE_COPY,
                                                .path = path,
                                                .reason = INFO_REASON,
                                                .text = FILTER_TEXT});
}

/* In the environment, and for a git that was started without it, in the settings that it reads. */
static void define_filter(struct builder *builder, const struct repository *repository)
{
    const char *settings[] = {
        "filter." FILTER ".clean",    CLEAN,  "filter." FILTER ".smudge", "cat",
        "filter." FILTER ".required", "true", "repack.updateServerInfo",  "false"};

    append_filter(builder, path_join(builder->arena, repository->common, "config"));
    if (string_list_has(&builder->git_settings, settings[0]))
        return;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        VEC_PUSH(builder->arena, &builder->git_settings, settings[i]);
    append_filter(builder, SYSTEM_SETTINGS);
    if (!builder_stat(builder, SYSTEM_SETTINGS, NULL, AT_SYMLINK_NOFOLLOW) && errno == ENOENT) {
        builder_add_own(builder, SYSTEM_SETTINGS, STEP_FILE, FILTER_TEXT);
        /* This gets /etc a shadow directory, in which the file's mount point can be made. */
        builder_add(builder, (struct rule){.kind = RULE_SECRET_LINK, .path = SYSTEM_SETTINGS});
    }
    if (builder->homes.count)
        append_filter(builder, path_join(builder->arena, builder->homes.items[0], ".gitconfig"));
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
    add_info(builder, first->common, &covers);
    if (covers.attributes.count)
        define_filter(builder, first);
}

/* The repositories below a project matter only where they hold something hidden. */
static void find_repositories(struct builder *builder)
{
    struct map seen = {0};
    struct repository found;

    VEC_EACH (known, &builder->repositories)
        map_add(&seen, builder->arena, known->top);
    VEC_EACH (step, &builder->plan->steps)
        for (const char *top = step->path; step->kind == STEP_HIDE && top[1];) {
            top = path_parent(builder->arena, top);
            if (!grants_cover(builder, top) || map_get(&seen, top))
                break;
            map_add(&seen, builder->arena, top);
            if (builder_stat(builder, path_join(builder->arena, top, ".git"), NULL, 0) &&
                git_repository_at(&found, builder, top))
                VEC_PUSH(builder->arena, &builder->repositories, found);
        }
}

void git_covers_add(struct builder *builder)
{
    size_t budget = GIT_INDEX_BUDGET;

    find_repositories(builder);
    VEC_EACH (repository, &builder->repositories)
        if (grants_touch(builder, repository->common))
            add_for(builder, repository, &budget);
}
