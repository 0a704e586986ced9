#include "lib/plan/cleaned.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <fcntl.h>
#include <string.h>

const char *cleaned_read(struct builder *builder, struct arena *arena, const char *path,
                         size_t limit, size_t *length)
{
    /* By descriptor, as a command that is running could put a link there meanwhile. */
    AUTO_CLOSE int fd =
        recorder_stamp(builder->recorder, path) ? path_open(AT_FDCWD, path, O_PATH) : -1;
    const char *text =
        fd < 0 ? NULL
               : io_read_file(arena, AT_FDCWD, arena_printf(arena, "/proc/self/fd/%d", fd), limit,
                              length);

    if (!text)
        recorder_fail(builder->recorder, path);
    return text;
}

void cleaned_deny(struct builder *builder, const char *path, const char *reason)
{
    const char *real = builder_restrict(
        builder, (struct rule){.kind = RULE_HIDE_FORCED, .path = path, .reason = reason});
    struct stat info;

    if (real && (!builder_stat(builder, real, &info, 0) || !S_ISDIR(info.st_mode)))
        builder_add(builder, (struct rule){.kind = RULE_CLOSE, .path = real});
}

void cleaned_add(struct builder *builder, struct cleaned_file file)
{
    cleaned_deny(builder, file.path, file.reason);
    VEC_PUSH(builder->arena, &builder->cleaned, file);
}

struct cleaned_file *cleaned_find(const struct builder *builder, const char *path)
{
    VEC_EACH (file, &builder->cleaned)
        if (!strcmp(file->found.path, path))
            return file;
    return NULL;
}

/* Where the whole folder is hidden, the file first needs a cover of its own. */
static void show_in_hidden_folders(struct builder *builder)
{
    VEC_EACH (file, &builder->cleaned) {
        const struct step *step = plan_step_at(builder->plan, file->found.path);
        /* A file that root's store or a command fills needs nothing of the host's to lie on. */
        bool covers = step->kind == STEP_HIDE && file->found.state != RESOLVED_ABSENT;
        if (!file->text)
            continue;
        if (strcmp(step->path, file->found.path) != 0)
            builder_add(builder, (struct rule){.kind = covers ? RULE_BLANK : RULE_OWN,
                                               .path = file->found.path,
                                               .reason = file->reason,
                                               .own = STEP_FILE,
                                               .text = file->text});
        /* A mask asks for its file by name, and so for the links on the way. */
        VEC_EACH (link, &file->found.links)
            if (file->real)
                builder_add(
                    builder,
                    (struct rule){.kind = RULE_LINK, .path = link->path, .text = link->target});
    }
}

static struct step *cover_of(const struct builder *builder, const struct cleaned_file *file)
{
    struct step *steps = builder->plan->steps.items;
    struct step *step = &steps[plan_step_at(builder->plan, file->found.path) - steps];
    bool covers = step->kind == STEP_HIDE || step->kind == STEP_BLANK;

    return file->text && covers && !strcmp(step->path, file->found.path) ? step : NULL;
}

/* git takes a tracked file of another size for changed, and asks no filter. */
static void pad_tracked(struct builder *builder, struct cleaned_file *file)
{
    const struct step *step = cover_of(builder, file);
    size_t size = (size_t)file->found.info.st_size;

    if (!step || step->kind != STEP_BLANK || file->real || strlen(file->text) >= size)
        return;
    char *text = memset(arena_alloc(builder->arena, size + 1), '\n', size);
    file->text = memcpy(text, file->text, strlen(file->text));
}

void cleaned_make_room(struct builder *builder)
{
    VEC_EACH (file, &builder->cleaned)
        pad_tracked(builder, file);
    show_in_hidden_folders(builder);
}

void cleaned_cover(struct builder *builder)
{
    VEC_EACH (file, &builder->cleaned) {
        struct step *step = cover_of(builder, file);
        if (!step)
            continue;
        step->kind = STEP_BLANK;
        step->reason = file->reason;
        step->text = file->text;
        step->closed = false;
        step->cleaned = file->readable;
        step->found_as = file->path;
    }
}
