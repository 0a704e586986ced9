/* Shows each start-up file that holds a removed value as a cleaned copy, or else hides it. */
#include "lib/base/path.h"
#include "lib/plan/cleaned.h"
#include "lib/plan/parts.h"
#include "lib/plan/startup.h"

#include <errno.h>
#include <string.h>

enum {
    NAMES_SHOWN = 4,
    /* Of the files that show as copies though they are clean. */
    SOURCED_COPY_LIMIT = 128,
    COPY_SIZE_LIMIT = 256 << 10,
};

/* Also notes the variables, for a command that misses one. */
static const char *explain(struct builder *builder, const struct cleaning *cleaning)
{
    struct arena *arena = builder->arena;
    string_list names = {0};
    const char *list = "";

    VEC_EACH (entry, &cleaning->removed) {
        const char *name = arena_strndup(arena, *entry, strcspn(*entry, "="));
        VEC_PUSH(arena, &builder->plan->withheld, name);
        if (names.count <= NAMES_SHOWN && builder_first_time(builder, &names, name))
            list = arena_printf(arena, "%s%s%.100s", list, *list ? ", " : "",
                                names.count > NAMES_SHOWN ? "..." : name);
    }
    return arena_printf(arena, "it shows as a read-only copy without %s (credentials)",
                        *list ? arena_printf(arena, "the secret in %s", list) : "its secrets");
}

static void hide(struct builder *builder, struct cleaned_file cover, const char *reason, bool tells)
{
    cover.reason = reason;
    cover.text = "";
    cleaned_add(builder, cover);
    if (tells)
        builder_notice(builder, "%s is hidden: %s", cover.path, reason);
}

/* For a file whose text is not at hand, or is itself a secret. */
static void cover_whole(struct builder *builder, const struct startup_file *file,
                        struct cleaned_file cover)
{
    bool is_own = cover.found.info.st_uid == builder->caller->uid;

    if (file->cleaning.format == FORMAT_SECRET) {
        /* What all may read, such as /etc/machine-id, is more likely an ingredient. */
        if (is_own || !(cover.found.info.st_mode & S_IROTH))
            hide(builder, cover, "a start-up file takes a removed variable from it (credentials)",
                 false);
    } else if (file->cause == EFBIG) {
        hide(builder, cover,
             file->route == ROUTE_PROJECT
                 ? "it may set secrets, and with it the projects' settings are over 2 MiB; make "
                   "them smaller"
                 : "it may set secrets, and is over 4 MiB; make it smaller",
             file->route != ROUTE_COPY);
    } else if (is_own) {
        hide(builder, cover, "it may set secrets, and cannot be read; see its permissions", false);
    }
}

static struct cleaning *clean_text(struct builder *builder, const struct startup_file *file,
                                   const char *text, size_t length, const char *unmasked)
{
    struct cleaning *cleaning = arena_alloc(&builder->startup->arena, sizeof(*cleaning));

    *cleaning = (struct cleaning){file->cleaning.cleaner, file->cleaning.source,
                                  file->cleaning.format, .unmasked = unmasked};
    cleaner_read(cleaning, text, length);
    return cleaning;
}

/* The secrets go too that a mask of the file, or a reading in another format, has left in it. */
static void clean_again(struct builder *builder, const struct startup_file *file,
                        struct cleaned_file *known)
{
    struct cleaning *again =
        clean_text(builder, file, known->text, strlen(known->text), known->real);
    const char *text = cleaner_finish(again);

    if (text)
        known->text = again->flaw ? "" : arena_strdup(builder->arena, text);
}

static void cover_cleaned(struct builder *builder, struct startup_file *file,
                          struct cleaned_file cover, const char *text)
{
    struct cleaning *cleaning = &file->cleaning;
    size_t length;
    /* The first reading followed links, which a running command may have swapped meanwhile. */
    const char *again = cleaned_read(builder, &builder->startup->arena, cover.found.path,
                                     STARTUP_SIZE_LIMIT, &length);

    /* Or the host has saved the file, and a login shell must find one version or the other. */
    if (again && (length != file->length || memcmp(again, file->text, length) != 0)) {
        cleaning = clean_text(builder, file, again, length, NULL);
        text = cleaner_finish(cleaning) ?: again;
    }
    cover.reason = explain(builder, cleaning);
    if (!again) {
        hide(builder, cover, "it holds a secret, and changed while it was read; try again", true);
    } else if (cleaning->flaw) {
        hide(builder, cover,
             arena_printf(builder->arena,
                          "it may set a secret, and cannot be shown without it, as %s; mend the "
                          "file, or move the secret out of it",
                          cleaning->flaw),
             file->route != ROUTE_COPY);
    } else {
        cover.text = arena_strdup(builder->arena, text);
        cover.readable = true;
        cleaned_add(builder, cover);
    }
}

static void settle(struct builder *builder, struct startup_file *file)
{
    bool is_read = file->text && file->cleaning.format != FORMAT_SECRET;
    const char *text = is_read ? cleaner_finish(&file->cleaning) : NULL;
    const char *path = arena_strdup(builder->arena, file->cleaning.source.path);
    struct resolved found;

    if (is_read && !text) {
        VEC_PUSH(builder->arena, &builder->plan->found_clean, path);
        file->is_clean = true;
        return;
    }
    if (!builder_resolve(builder, &found, path) || found.state != RESOLVED_PRESENT ||
        !S_ISREG(found.info.st_mode) ||
        builder_is_trap(builder, &(struct rule){.path = path, .reason = "the search for secrets"}))
        return;
    struct cleaned_file *known = cleaned_find(builder, found.path);
    if (known && known->text && is_read)
        clean_again(builder, file, known);
    if (known || !step_shows_host(plan_step_at(builder->plan, found.path)))
        return;
    struct cleaned_file shown = {.path = path, .found = found};
    if (is_read)
        cover_cleaned(builder, file, shown, text);
    else
        cover_whole(builder, file, shown);
}

void startup_cover(struct builder *builder)
{
    struct startup *startup = builder->startup;

    if (!startup)
        return;
    startup_check_work(builder, "the start-up files");
    startup_visit_repositories(builder);
    startup->projects.secrets = startup->cleaner.secrets;
    /* By index, as cleaning a masked file may add to the list. */
    for (size_t i = 0; i < startup->files.count; i++)
        settle(builder, startup->files.items[i]);
}

/* Returns whether the file now shows as a copy. */
static bool copy_clean(struct builder *builder, const struct startup_file *file)
{
    struct resolved found;

    if (!file->is_clean || file->route != ROUTE_OWN || file->cleaning.source.untrusted ||
        file->length > COPY_SIZE_LIMIT || strlen(file->text) != file->length ||
        !builder_try_resolve(builder, &found,
                             arena_strdup(builder->arena, file->cleaning.source.path)) ||
        found.state != RESOLVED_PRESENT ||
        (file->is_sourced && found.info.st_uid != builder->caller->uid) ||
        plan_step_at(builder->plan, found.path)->kind != STEP_READ ||
        grants_cover(builder, found.path))
        return false;
    builder_add_replacement(builder, found.path, arena_strdup(builder->arena, file->text));
    builder_screen(builder, path_parent(builder->arena, found.path));
    return true;
}

/*
 * The host may add a secret to a file in place, as `>>` does, and a running command would read it
 * before any new plan could cover it. So commands see the text that was checked, not the file. A
 * file that the host replaces or adds is kept from them by a shadow directory.
 */
void startup_copy_clean(struct builder *builder)
{
    size_t sourced = 0;

    if (!builder->startup)
        return;
    VEC_EACH (file, &builder->startup->files)
        if ((!(*file)->is_sourced || sourced < SOURCED_COPY_LIMIT) && copy_clean(builder, *file))
            sourced += (*file)->is_sourced;
    VEC_EACH (visit, &builder->startup->visits)
        if (visit->is_listed && !visit->untrusted)
            builder_screen(builder,
                           builder_folder(builder, arena_strdup(builder->arena, visit->path)));
}
