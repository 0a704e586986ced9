#include "lib/change/ruling.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/names/git_links.h"
#include "lib/names/git_nested.h"
#include "lib/names/routes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define REASON_FOLLOWS "git outside would read and write through a link there"
#define REASON_ROUTE "it could lead programs outside into a sandbox's own files"

struct inquiry {
    struct arena *arena;
    const struct plan *plan;
    const struct names *names;
    const struct change *change;
    struct ruling ruling;
};

/* Of several reasons the first is kept, unless a later one is harder to lift. */
static void refuse(struct inquiry *inquiry, const char *path, const char *reason, bool yields,
                   bool askable)
{
    struct ruling *ruling = &inquiry->ruling;

    if (reason)
        ruling->owner = NULL;
    if (!reason || (ruling->reason && ruling->yields <= yields && ruling->askable <= askable))
        return;
    ruling->askable = askable && (!ruling->reason || ruling->askable);
    ruling->yields = yields && (!ruling->reason || ruling->yields);
    ruling->reason = reason;
    ruling->path = path;
}

static void apply_rule(struct inquiry *inquiry, const char *path, const struct name_rule *rule,
                       bool askable)
{
    bool is_first = !inquiry->ruling.reason;

    if (!rule)
        return;
    refuse(inquiry, path, rule->reason, name_rule_yields(rule), askable && name_rule_yields(rule));
    if (is_first &&
        (inquiry->change->kind == CHANGE_MAKE || inquiry->change->kind == CHANGE_ATTRIBUTES))
        inquiry->ruling.owner = rule->owner;
}

static enum name_action action_to_put(mode_t type, bool replaces)
{
    return type == S_IFDIR   ? NAME_FOLDER
           : type == S_IFLNK ? NAME_LINK
           : replaces        ? NAME_REPLACE
                             : NAME_WRITE;
}

/* A protected folder that could be removed if it were empty is judged by what it holds. */
static const struct name_rule *rule_against_carrying(const struct names *names, const char *path,
                                                     bool is_folder)
{
    const struct name_rule *rule = names_judge(names, path, NAME_REMOVE);

    return rule && is_folder && rule->kind == NAME_PROTECTED ? names_judge(names, path, NAME_FOLDER)
                                                             : rule;
}

/* A moved folder takes each name in it away from one place, and puts it in another. */
static void judge_contents(struct inquiry *inquiry, const char *from, const char *to)
{
    const struct names *names = inquiry->names;

    if (!names_reach_below(names, from) && !names_reach_below(names, to))
        return;
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, from, O_NOFOLLOW);
    for (struct dirent *entry; dir && !inquiry->ruling.reason && (entry = io_next_entry(dir));) {
        const char *old = path_join(inquiry->arena, from, entry->d_name);
        const char *new = path_join(inquiry->arena, to, entry->d_name);
        enum name_action action = action_to_put((mode_t)DTTOIF(entry->d_type), false);
        apply_rule(inquiry, old, rule_against_carrying(names, old, entry->d_type == DT_DIR), false);
        apply_rule(inquiry, new, names_judge(names, new, action), false);
        if (entry->d_type == DT_DIR)
            judge_contents(inquiry, old, new);
    }
    if (!inquiry->ruling.reason && (!dir || errno))
        refuse(inquiry, from, "it cannot be listed, and may hold protected names", false, false);
}

/* For unlink and rmdir, and for the source of a rename. git's names may go; see git_names.h. */
static void judge_taking(struct inquiry *inquiry, const struct entry *entry, bool moves)
{
    const char *path = entry->path;
    bool is_folder = entry->type == S_IFDIR;

    apply_rule(inquiry, path,
               names_judge(inquiry->names, path, is_folder && !moves ? NAME_FOLDER : NAME_REMOVE),
               entry->type == S_IFREG);
    if (moves && is_folder && inquiry->names->guards_git && !inquiry->names->any_git_config &&
        !names_lifted(inquiry->names, path) &&
        (git_is_anchored(inquiry->arena, path) ||
         git_name_of(inquiry->arena, inquiry->names, path).role == GIT_MODULE))
        refuse(inquiry, path, REASON_GIT_POINTS, true, false);
}

/* Of a link that is made, or that gets another name. NULL if it is not known. */
static const char *link_text_of(const struct inquiry *inquiry, const struct entry *source)
{
    if (!source || !source->path)
        return inquiry->change->link_text;
    char *text = arena_alloc(inquiry->arena, PATH_MAX + 1);
    return readlink(source->path, text, PATH_MAX) > 0 ? text : NULL;
}

/* For a link, and for a moved folder, which may hold some. */
static void judge_links(struct inquiry *inquiry, const char *path, mode_t type,
                        const struct entry *source)
{
    const struct names *names = inquiry->names;

    if (!names->guards_git || names_lifted(names, path))
        return;
    if (type == S_IFDIR) {
        if (git_brings_link(inquiry->arena, names, source->path, path))
            refuse(inquiry, path, REASON_FOLLOWS, true, false);
        return;
    }
    const char *text = link_text_of(inquiry, source);
    if (text ? !route_is_safe(text, path_name(path)) : source != NULL)
        refuse(inquiry, path, REASON_ROUTE, true, false);
    else if (git_follows_link(inquiry->arena, names, path, text))
        refuse(inquiry, path, REASON_FOLLOWS, true, false);
}

static void judge_draft(struct inquiry *inquiry, const char *path)
{
    if (text_starts_with(path_name(path), DRAFT_PREFIX))
        refuse(inquiry, path, REASON_OURS, false, false);
}

/* As `git submodule add`, `git mv` and `git rm` do. A checkout takes no lock, and is refused. */
static bool saves_submodules(const struct name_rule *rule, const char *path,
                             const struct entry *source)
{
    return rule->kind == NAME_PROTECTED && !strcmp(rule->path, path) &&
           !strcmp(path_name(path), ".gitmodules") && source && source->path &&
           !strcmp(path_name(source->path), ".gitmodules.lock");
}

/* `from` is the path of a folder that is moved there, or NULL. */
static void judge_git_name(struct inquiry *inquiry, const char *path, mode_t type, const char *from)
{
    struct ruling *ruling = &inquiry->ruling;
    struct git_name name = git_name_of(inquiry->arena, inquiry->names, path);
    bool carries = from || type == S_IFLNK;
    bool passes = true;

    if (git_role_has_content(name.role) && type == S_IFREG) {
        ruling->checks = true;
        ruling->git = name;
    } else if (name.role == GIT_DOT_GIT && from) {
        refuse(inquiry, path,
               git_check_folder(inquiry->arena, inquiry->names, from, &ruling->saves), true, false);
    } else if (name.role == GIT_DOT_GIT || name.role == GIT_HOOK) {
        passes = type == S_IFDIR && !from;
    } else if (name.role == GIT_ALTERNATES) {
        passes = type == S_IFDIR;
    } else if (name.role != GIT_PLAIN && name.role != GIT_MODULE) {
        passes = name.role == GIT_FOLDER && !carries;
    }
    if (!passes)
        refuse(inquiry, path, name.reason, true, false);
}

/* For a write, a new name, and the target of a rename or link. `source` may be NULL. */
static void judge_putting(struct inquiry *inquiry, const struct entry *target, mode_t type,
                          const struct entry *source)
{
    struct arena *arena = inquiry->arena;
    const struct names *names = inquiry->names;
    const char *path = target->path;
    const char *from = source && type == S_IFDIR ? source->path : NULL;
    bool carries = from || type == S_IFLNK;
    bool askable = type == S_IFREG && (!target->type || target->type == S_IFREG);
    const struct name_rule *rule =
        names_judge(names, path, action_to_put(type, source && target->type));

    /* An empty folder gives git nothing to run. */
    if (!rule && (type != S_IFDIR || from))
        rule = inquiry->change->named && target == &inquiry->change->target
                   ? git_named_rule(arena, names, inquiry->change->named, path, carries)
                   : git_judge_named(arena, names, path, carries);
    judge_draft(inquiry, path);
    if (rule && askable && !inquiry->ruling.reason && saves_submodules(rule, path, source)) {
        inquiry->ruling.checks = true;
        inquiry->ruling.git =
            (struct git_name){GIT_SUBMODULES, path, path_parent(arena, path), path, rule->reason};
        return;
    }
    if (rule && rule->kind == NAME_HOOKS && askable && !inquiry->ruling.reason) {
        inquiry->ruling.checks = true;
        inquiry->ruling.git = (struct git_name){GIT_HOOK, path, NULL, path, rule->reason};
    }
    apply_rule(inquiry, path, rule, askable);
    if (type != S_IFDIR)
        refuse(inquiry, path, git_check_hook_name(names, path), true, askable);
    judge_git_name(inquiry, path, type, from);
    if (carries)
        judge_links(inquiry, path, type, source);
    if (!target->type)
        refuse(inquiry, path, git_check_marker(arena, names, path, carries, &inquiry->ruling.saves),
               true, false);
    if (from)
        judge_contents(inquiry, from, path);
}

/* For a change of attributes, and for the source of a link, through which it could be written. */
static void judge_touching(struct inquiry *inquiry, const struct entry *entry, bool links)
{
    struct arena *arena = inquiry->arena;
    const char *path = entry->path;
    struct git_name name = git_name_of(arena, inquiry->names, path);
    const struct name_rule *rule = names_judge(inquiry->names, path, NAME_WRITE);

    if (!rule && entry->type != S_IFDIR)
        rule = git_judge_named(arena, inquiry->names, path, false);
    apply_rule(inquiry, path, rule, false);
    if (entry->type == S_IFDIR || !git_role_has_content(name.role))
        return;
    /* libgit2 links its lock into place, and the guard makes a copy for that. */
    if (name.role == GIT_HOOK || (links && !inquiry->ruling.checks))
        refuse(inquiry, path, name.reason, true, false);
    else if (!links && name.role != GIT_ALTERNATES)
        inquiry->ruling.git = name;
}

/*
 * Planning finds some files with secrets by a search, which cannot enter a closed folder. The next
 * command could open it and read them. Here `mode` has the owner's rights that the change takes
 * away.
 */
static void judge_closing(struct inquiry *inquiry, const struct entry *entry)
{
    if (entry->type != S_IFDIR || !(inquiry->change->mode & (S_IRUSR | S_IXUSR)))
        return;
    VEC_EACH (step, &inquiry->plan->steps)
        if (step->cleaned && path_within(step->path, entry->path))
            refuse(inquiry, entry->path,
                   "it holds settings with a login, which cannot be kept hidden in a closed folder",
                   false, false);
}

static void judge_rename(struct inquiry *inquiry, const struct entry *source,
                         const struct entry *target)
{
    judge_draft(inquiry, source->path);
    judge_putting(inquiry, target, source->type, source);
    judge_taking(inquiry, source, true);
}

bool step_is_scratch(const struct step *step)
{
    return step->kind == STEP_SCRATCH || step->kind == STEP_PROC || step->kind == STEP_TERMINALS ||
           step->kind == STEP_DEVICE;
}

/* A process can still be in a writable mount that a later plan has covered. */
static bool is_refused_by_mount(const struct entry *entry)
{
    struct statvfs mount;

    return entry->folder < 0 ||
           (fstatvfs(entry->folder, &mount) == 0 && (mount.f_flag & ST_RDONLY));
}

enum access ruling_access(const struct change *change)
{
    if (change->kind == CHANGE_REMOVE)
        return ACCESS_REMOVE;
    return change->kind == CHANGE_MAKE && S_ISDIR(change->mode) ? ACCESS_MAKE : ACCESS_WRITE;
}

static void judge_kind(struct inquiry *inquiry)
{
    const struct change *change = inquiry->change;
    const struct entry *target = &change->target;
    const struct entry *source = &change->source;
    struct ruling *ruling = &inquiry->ruling;

    switch (change->kind) {
    case CHANGE_WRITE:
        judge_putting(inquiry, target, S_IFREG, NULL);
        break;
    case CHANGE_MAKE:
        judge_putting(inquiry, target, change->mode & S_IFMT, NULL);
        break;
    case CHANGE_REMOVE:
        judge_taking(inquiry, target, false);
        break;
    case CHANGE_ATTRIBUTES:
        judge_touching(inquiry, target, false);
        judge_closing(inquiry, target);
        break;
    case CHANGE_LINK:
        judge_putting(inquiry, target, source->type, source);
        if (!source->path)
            break;
        judge_draft(inquiry, source->path);
        judge_touching(inquiry, source, true);
        break;
    case CHANGE_RENAME:
        judge_rename(inquiry, source, target);
        if (!(change->flags & RENAME_EXCHANGE) || !target->type)
            break;
        judge_rename(inquiry, target, source);
        refuse(inquiry, ruling->git.path, ruling->git.reason, true, false);
        ruling->askable = ruling->checks = false;
        break;
    }
}

struct ruling ruling_of(struct arena *arena, const struct plan *plan, const struct change *change)
{
    struct names names = plan->names;
    struct inquiry inquiry = {arena, plan, &names, change, {.access = ruling_access(change)}};
    /* Neither a rename nor a link leaves its mount, so the target's tree is also the source's. */
    const struct step *step = change->target.path ? plan_step_at(plan, change->target.path) : NULL;

    if (!step || step_is_scratch(step))
        return inquiry.ruling;
    /* No git outside enters the sandbox's own folders. */
    names.guards_git &= !step_is_private(step);
    if (step->kind != STEP_READ && step->kind != STEP_FOLDER)
        judge_kind(&inquiry);
    else if (!is_refused_by_mount(&change->target))
        refuse(&inquiry, change->target.path, "", false, false);
    return inquiry.ruling;
}
