/*
 * Hides exact copies of secret files, whatever their names, where people leave them: directly in
 * the home. Sizes find the candidates, so hardly any file is read. Only which sizes are equal is on
 * the record, or each write in the home would cost a new plan.
 */
#include "lib/base/path.h"
#include "lib/plan/cleaned.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

enum {
    ORIGINAL_LIMIT = 256,
    COMPARISON_LIMIT = 64,
};

struct original {
    const char *path;
    off_t size;
};

struct search {
    struct builder *builder;
    VEC(struct original) originals;
    int comparisons;
};

static void add_original(struct search *search, const char *path)
{
    struct stat info;

    if (search->originals.count < ORIGINAL_LIMIT &&
        fstatat(AT_FDCWD, path, &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(info.st_mode))
        VEC_PUSH(search->builder->arena, &search->originals, (struct original){path, info.st_size});
}

/* Of hidden folders, only those count that the plan has listed anyway, such as ~/.ssh and ~/.aws.
 */
static void add_hidden(struct search *search, const struct step *step)
{
    struct builder *builder = search->builder;
    const struct listing *listing = map_get(&builder->listings.roots, step->path);

    if (!listing || listing->cause) {
        add_original(search, step->path);
        return;
    }
    VEC_EACH (entry, &listing->entries) {
        const char *path = path_join(builder->arena, step->path, entry->name);
        if (entry->type == DT_REG && plan_step_at(builder->plan, path) == step)
            add_original(search, path);
    }
}

static bool are_equal(struct search *search, const char *one, const char *other)
{
    struct arena scratch = {0};
    size_t length;
    size_t other_length;
    const char *text = cleaned_read(search->builder, &scratch, one, SAME_SIZE_MOST, &length);
    const char *other_text =
        cleaned_read(search->builder, &scratch, other, SAME_SIZE_MOST, &other_length);
    bool equal = text && other_text && length == other_length && !memcmp(text, other_text, length);

    arena_free(&scratch);
    return equal;
}

static void check(struct search *search, const char *path)
{
    struct builder *builder = search->builder;
    struct stat info;

    if (plan_step_at(builder->plan, path)->kind != STEP_READ || grants_cover(builder, path) ||
        fstatat(AT_FDCWD, path, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return;
    VEC_EACH (original, &search->originals) {
        if (original->size != info.st_size || search->comparisons++ >= COMPARISON_LIMIT ||
            !are_equal(search, path, original->path))
            continue;
        builder_restrict(
            builder, (struct rule){.kind = RULE_HIDE,
                                   .path = path,
                                   .reason = arena_printf(
                                       builder->arena, "it is a copy of %s, and so on " STORES_RULE,
                                       original->path)});
        return;
    }
}

void copies_hide(struct builder *builder)
{
    struct search search = {.builder = builder};

    if (!builder->policy->default_credentials.on || !builder->homes.count)
        return;
    VEC_EACH (step, &builder->plan->steps) {
        const struct cleaned_file *file =
            step->kind == STEP_HIDE ? cleaned_find(builder, step->path) : NULL;
        bool has_lost_nothing =
            file && file->readable && (off_t)strlen(file->text) >= file->found.info.st_size;
        if (step->kind == STEP_HIDE && !has_lost_nothing &&
            path_within(step->path, builder->homes.items[0]))
            add_hidden(&search, step);
    }
    if (!search.originals.count)
        return;
    string_list originals = {0};
    VEC_EACH (original, &search.originals)
        VEC_PUSH(builder->arena, &originals, original->path);
    string_list candidates = recorder_same_size(builder->recorder, builder->arena,
                                                builder_entries(builder, builder->homes.items[0]),
                                                builder_join_lines(builder, &originals));
    VEC_EACH (path, &candidates)
        check(&search, *path);
}
