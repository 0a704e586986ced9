/* Finds and reads the files that policy masks. cleaned.c shows what the proxy makes of them. */
#include "lib/fs/glob.h"
#include "lib/plan/cleaned.h"
#include "lib/plan/masks.h"
#include "lib/plan/parts.h"
#include "lib/policy/parse/saving.h"

#include <errno.h>
#include <string.h>

/* Without the sandbox's own folders, below which a denial has no step. */
static void note_denials(struct builder *builder)
{
    rule_list rules = {0};

    VEC_EACH (rule, &builder->rules)
        if (rule->kind != RULE_OWN)
            VEC_PUSH(builder->arena, &rules, *rule);
    rules_to_steps(&builder->masking->denials, builder->arena, &rules);
}

static bool is_denied(const struct builder *builder, const char *path)
{
    return plan_step_at(&builder->masking->denials, path)->kind == STEP_HIDE;
}

/* Reads the file, or returns why it cannot be masked. */
static const char *read_real(struct builder *builder, const struct resolved *found,
                             const char **text, size_t *length)
{
    /* Else a command could choose the file, and read or send what the mask leaves of it. */
    VEC_EACH (link, &found->links)
        if (grants_cover(builder, link->path))
            return arena_printf(builder->arena, "a command could have made the link %s",
                                link->path);
    if (found->state != RESOLVED_PRESENT)
        return "a folder on the way to it is closed";
    if (!S_ISREG(found->info.st_mode))
        return "it is not a regular file";
    *text = cleaned_read(builder, builder->arena, found->path, PROXY_FILE_LIMIT, length);
    if (*text)
        return NULL;
    return errno == EFBIG ? "it is over 8 MiB" : arena_printf(builder->arena, "cannot read it: %m");
}

static void tell_fallback(struct builder *builder, const struct policy_mask *mask,
                          const char *cause)
{
    builder_notice(builder, "%s is denied, not masked (%s): %s", mask->target, mask->origin.source,
                   cause);
}

static bool is_absent(const struct resolved *found)
{
    return found->state == RESOLVED_ABSENT || found->state == RESOLVED_BLOCKED;
}

static bool is_trap(struct builder *builder, const struct masked_file *file, const char *path)
{
    return builder_is_trap(builder, &(struct rule){.path = path, .reason = file->reason});
}

/* Whether a match of the entry is the file that has its wildcards as a name. */
static bool is_namesake(struct builder *builder, const struct masked_file *file, const char *match)
{
    struct resolved found;

    return !is_absent(&file->found) && builder_resolve(builder, &found, match) &&
           !strcmp(found.path, file->found.path) && found.links.count == file->found.links.count;
}

/* A command can make a namesake, so that one is no reason to spare the others. */
static void deny_matches(struct builder *builder, const struct masked_file *file)
{
    const char *pattern = file->mask->target;
    const char *base = entries_start(builder, &pattern, &file->mask->origin);
    bool is_pattern = is_absent(&file->found);
    struct glob_result result = {0};
    struct error err;

    if (!recorder_glob(builder->recorder, &result, builder->arena, &builder->listings, base,
                       pattern, &err))
        builder_fail(builder, "cannot apply %s: %s", file->reason, err.text);
    VEC_EACH (path, &result.unlisted)
        VEC_PUSH(builder->arena, &result.matches, *path);
    VEC_EACH (path, &result.matches) {
        if (is_namesake(builder, file, *path))
            continue;
        is_pattern = true;
        if (!is_trap(builder, file, *path))
            cleaned_deny(builder, *path, file->reason);
    }
    if (is_pattern)
        tell_fallback(builder, file->mask, "it has a wildcard");
}

static bool is_listed(const struct builder *builder, const char *path)
{
    VEC_EACH (file, &builder->masking->files)
        if (!strcmp(file->found.path, path))
            return true;
    return false;
}

/* Entries come from the highest scope down, so the first for a file decides, by whatever name. */
static void locate(struct builder *builder, const struct policy_mask *mask)
{
    struct masked_file file = {.mask = mask,
                               .path = entries_locate(builder, mask->target, &mask->origin),
                               .reason = arena_printf(builder->arena,
                                                      "credentials.files masks \"%s\" (%s)",
                                                      mask->target, mask->origin.source)};

    if (!builder_resolve(builder, &file.found, file.path))
        return;
    if (strpbrk(mask->target, "*?[")) {
        deny_matches(builder, &file);
        if (is_absent(&file.found))
            return;
    }
    if (is_trap(builder, &file, file.path))
        return;
    if (file.found.state == RESOLVED_PRESENT && S_ISDIR(file.found.info.st_mode)) {
        cleaned_deny(builder, file.path, file.reason);
        tell_fallback(builder, mask, "it is a folder");
    } else if (!is_listed(builder, file.found.path)) {
        VEC_PUSH(builder->arena, &builder->masking->files, file);
    }
}

/* Its text comes from root's store or a command, whatever the file holds. */
static bool has_own_source(const struct builder *builder, const struct policy_mask *mask)
{
    return mask->command.count || (mask->secret && builder->policy->enrolled);
}

void masks_gather_files(struct builder *builder)
{
    VEC_EACH (mask, &builder->policy->masked_files)
        locate(builder, mask);
    note_denials(builder);
    VEC_EACH (file, &builder->masking->files) {
        size_t length = 0;
        if (is_absent(&file->found) || is_denied(builder, file->found.path) ||
            has_own_source(builder, file->mask))
            continue;
        const char *cause = read_real(builder, &file->found, &file->real, &length);
        const char *name = proxy_mask_name(file->mask, builder->arena);
        if (cause)
            tell_fallback(builder, file->mask, cause);
        else
            masks_give(builder, VALUE_FILE, name, file->real, length);
        if (!cause && !length && saving_has_writer(file->found.path))
            masks_give(builder, VALUE_SAVING, name, "", 0);
    }
}

const char *masks_take_file(struct builder *builder, const char *path, const char *reason)
{
    struct resolved found;
    const char *text = NULL;
    size_t length;

    if (!builder_resolve(builder, &found, path) || is_absent(&found) ||
        is_denied(builder, found.path) || read_real(builder, &found, &text, &length))
        return NULL;
    builder_restrict(builder, (struct rule){.kind = RULE_HIDE, .path = path, .reason = reason});
    return text;
}

void masks_hide_files(struct builder *builder)
{
    VEC_EACH (file, &builder->masking->files) {
        const char *text =
            masks_answer(builder, VALUE_FILE, proxy_mask_name(file->mask, builder->arena));
        if (is_denied(builder, file->found.path))
            text = NULL;
        /* By onExtractNoMatch "warn", which skips the entry. */
        if (text && *text && file->real && !strcmp(text, file->real))
            continue;
        cleaned_add(builder, (struct cleaned_file){file->path, file->found, file->reason, text,
                                                   .real = file->real});
    }
}
