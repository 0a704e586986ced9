/*
 * The private home is a plain folder, mounted at the home's path. All sessions of the account share
 * it, which an overlay would not allow.
 *
 * Planning first decides what shows of the real home, as for any account. That is then brought into
 * the private one: small things as copies, which the account can change, a large folder as a layer,
 * and a large file as a read-only mount. Workspaces and other grants stay the real ones.
 */
#include "lib/plan/private_home.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/fs/home_copies.h"
#include "lib/plan/basis.h"
#include "lib/plan/caches.h"
#include "lib/plan/drafts.h"
#include "lib/plan/masker.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define HOME_REASON "it is in the private home (filesystem.privateHome)"
#define LARGE_REASON "it is too large to be copied into the private home"
#define PROGRAM_FOLDERS "%1$s/.local/bin:%1$s/go/bin:%1$s/.cargo/bin"

enum {
    FILE_SIZE_LIMIT = 4 << 20,
    FOLDER_SIZE_LIMIT = 16 << 20,
    FOLDER_ENTRY_LIMIT = 256,
    COPY_LIMIT = 4096,
    MOUNT_LIMIT = 2048, /* of what is not copied; the kernel allows only so many */
};

/* Many tools share each of these, so they are never taken as a whole. */
static const char *const shared_folders[] = {
    ".cache", ".config",    ".local",  ".local/bin", ".local/lib", ".local/share", ".local/state",
    ".cargo", ".cargo/bin", ".gradle", ".m2",        "go",         "go/bin",
};

struct walk {
    struct builder *builder;
    const char *home;
    struct home_copies copies;
    struct map mounted; /* paths that stay mounts, with all the steps below them */
    struct map above_mounted;
    VEC(struct step) added;
    VEC(struct home_copy) new_files; /* to be copied as they are */
    bool mounts_new_file;
    string_list put_off; /* entries of large folders, which are left for the end */
    bool is_at_end;
    size_t count;         /* of copies */
    const char *left_out; /* the first path past the limits */
};

/* Other sessions' copies would show what such a rule hides, unless it is managed and binds them
 * too. */
static bool is_hidden_here(const struct builder *builder, const char *home)
{
    const struct policy_switch *hiding[] = {&builder->policy->user_files_hidden,
                                            &builder->policy->reads_need_grant};

    for (size_t i = 0; i < COUNT_OF(hiding); i++)
        if (hiding[i]->on && hiding[i]->origin.scope != SCOPE_MANAGED)
            return true;
    VEC_EACH (rule, &builder->rules)
        if (rule_hides(rule->kind) && path_within(home, rule->path))
            return true;
    return false;
}

/* Its copies would show the built-in secrets to the sessions that hide them. */
static bool shows_secrets_here(const struct builder *builder)
{
    const struct policy_switch *hiding = &builder->policy->default_credentials;

    return !hiding->on && hiding->origin.scope != SCOPE_MANAGED;
}

void private_home_choose(struct builder *builder)
{
    const char *home = builder->homes.count ? builder->homes.items[0] : NULL;

    if (!builder->policy->private_home.on || !home || !builder_own_folder(builder, home) ||
        !home[1] || grants_cover(builder, home) || is_hidden_here(builder, home) ||
        shows_secrets_here(builder))
        return;
    const char *path = path_join(builder->arena, home, PLAN_PRIVATE_HOME "/files");
    builder->private_home = grants_make_folder(builder, path);
    if (!builder->private_home)
        builder_notice(builder,
                       "the home is read-only, as %s cannot be made; let the account make it, or "
                       "set filesystem.privateHome to false",
                       path);
}

static void keep_mounted(struct walk *walk, const char *path)
{
    struct arena *arena = walk->builder->arena;

    map_add(&walk->mounted, arena, path);
    while (strcmp(path = path_parent(arena, path), walk->home) != 0)
        map_add(&walk->above_mounted, arena, path);
}

static void mount_real(struct walk *walk, enum step_kind kind, const char *path, const char *reason)
{
    struct builder *builder = walk->builder;

    VEC_PUSH(builder->arena, &walk->added,
             (struct step){.kind = kind,
                           .path = path,
                           .reason = reason,
                           .text = kind == STEP_LAYER ? builder->layers : NULL});
    keep_mounted(walk, path);
}

static bool is_below_home(const struct walk *walk, const char *path)
{
    return path_within(path, walk->home) && strcmp(path, walk->home) != 0;
}

/*
 * A placeholder means nothing to another session, so a text that has one is never copied. What
 * policy hides keeps its cover, as a session with other settings may have copied it.
 */
static bool stays_a_mount(const struct step *step)
{
    if (step->kind == STEP_BLANK)
        return !step->text || (step->found_as && !step->cleaned) ||
               strstr(step->text, MASK_PLACEHOLDER_START);
    return step_is_writable(step) || step->kind == STEP_FILE ||
           (step->kind == STEP_HIDE &&
            (step->closed ||
             (!strstr(step->reason, STORES_RULE) && !strstr(step->path, "/.local/state/sbxsh"))));
}

static void mount_read_only(struct walk *walk, const string_list *paths, const char *reason)
{
    VEC_EACH (path, paths)
        if (is_below_home(walk, *path) && !map_has_folder_of(&walk->mounted, *path) &&
            plan_step_at(walk->builder->plan, *path)->kind == STEP_READ)
            mount_real(walk, STEP_READ, *path, reason);
}

static void find_mounts(struct walk *walk)
{
    struct builder *builder = walk->builder;

    mount_read_only(walk, &builder->roots, "it is another workspace");
    mount_read_only(walk, &builder->plan->unix_sockets, "network.allowUnixSockets");
    /* As a copy, what only this session may read would show in all. */
    VEC_EACH (grant, &builder->grants)
        if (grant->kind == RULE_READ && grant->of_session)
            mount_read_only(walk, &(string_list){&grant->found.path, 1, 1}, grant->reason);
    VEC_EACH (step, &builder->plan->steps)
        if (is_below_home(walk, step->path) && stays_a_mount(step))
            keep_mounted(walk, step->path);
}

struct budget {
    long entries;
    off_t bytes;
};

/* These looks stay off the record: a folder that grows is judged anew when it is listed. */
static bool fits(int parent, const char *name, struct budget *left)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(parent, name, O_NOFOLLOW);
    struct stat info;

    for (struct dirent *entry; dir && (entry = io_next_entry(dir));) {
        if (fstatat(dirfd(dir), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        left->bytes -= info.st_size;
        if (--left->entries < 0 || left->bytes < 0 ||
            (S_ISDIR(info.st_mode) && !fits(dirfd(dir), entry->d_name, left)))
            return false;
    }
    return true;
}

static bool is_shared(const struct walk *walk, const char *folder)
{
    if (!strcmp(folder, walk->home))
        return true;
    for (size_t i = 0; i < COUNT_OF(shared_folders); i++)
        if (!strcmp(path_below(folder, walk->home), shared_folders[i]))
            return true;
    return false;
}

static bool is_taken_apart(struct walk *walk, const char *path)
{
    const char *name = path_below(path, walk->home);

    return is_shared(walk, path) || map_get(&walk->above_mounted, path) ||
           home_copies_has_entries(&walk->copies, name) ||
           (walk->count < COPY_LIMIT &&
            fits(AT_FDCWD, path, &(struct budget){FOLDER_ENTRY_LIMIT, FOLDER_SIZE_LIMIT}));
}

static bool has_steps_below(const struct plan *plan, const char *path)
{
    VEC_EACH (step, &plan->steps)
        if (path_within(step->path, path) && strcmp(step->path, path) != 0)
            return true;
    return false;
}

/* Its history and logs never show. What policy grants there is mounted all the same. */
static bool is_sbxshs(const char *name)
{
    return !strcmp(name, PLAN_CACHES) || !strcmp(name, ".local/state/sbxsh");
}

static void visit_folder(struct walk *walk, const char *folder);

static void visit(struct walk *walk, const char *path)
{
    struct builder *builder = walk->builder;
    const struct step *step = plan_step_at(builder->plan, path);
    const char *name = path_below(path, walk->home);
    bool shows = step_shows_host(step) || step->kind == STEP_COPY || step->kind == STEP_LINK;
    struct home_copy copy = {.name = name, .source = path};

    if (step->kind == STEP_BLANK && !strcmp(step->path, path))
        copy.text = step->text;
    if (map_get(&walk->mounted, path) || is_sbxshs(name) ||
        !(shows || copy.text || has_steps_below(builder->plan, path)) ||
        !builder_stat(builder, path, &copy.info, AT_SYMLINK_NOFOLLOW))
        return;
    mode_t mode = copy.info.st_mode;
    if (walk->count >= COPY_LIMIT && walk->added.count >= MOUNT_LIMIT) {
        walk->left_out = walk->left_out ?: path;
    } else if (S_ISDIR(mode) && shows && !is_taken_apart(walk, path)) {
        mount_real(walk, STEP_LAYER, path, LARGE_REASON);
    } else if (S_ISREG(mode) && !copy.text &&
               (copy.info.st_size > FILE_SIZE_LIMIT || walk->count >= COPY_LIMIT)) {
        home_copies_note_mount(&walk->copies, name);
        walk->mounts_new_file |= stamp_is_racy(&copy.info, &builder->plan->began);
        if (!home_copies_has_own(&walk->copies, name))
            mount_real(walk, STEP_READ, path, LARGE_REASON);
    } else if (S_ISDIR(mode) || S_ISLNK(mode) || S_ISREG(mode)) {
        recorder_stamp(builder->recorder, path);
        walk->count++;
        if (S_ISREG(mode) && !copy.text && !home_copies_is_current(&walk->copies, &copy))
            VEC_PUSH(builder->arena, &walk->new_files, copy);
        else
            home_copies_put(&walk->copies, &copy);
        if (S_ISDIR(mode))
            visit_folder(walk, path);
    }
}

static void visit_folder(struct walk *walk, const char *folder)
{
    const struct listing *listing = builder_entries(walk->builder, folder);
    size_t share = walk->is_at_end || is_shared(walk, folder)
                       ? SIZE_MAX
                       : walk->count + walk->added.count + FOLDER_ENTRY_LIMIT;

    VEC_EACH (entry, &listing->entries) {
        const char *path = path_join(walk->builder->arena, folder, entry->name);
        if (walk->count + walk->added.count < share)
            visit(walk, path);
        else
            VEC_PUSH(walk->builder->arena, &walk->put_off, path);
    }
}

static void add_entries_of(string_list *found, struct arena *arena, const string_list *paths,
                           const char *folder)
{
    VEC_EACH (path, paths)
        if (path_within(*path, folder) && path_name(*path) == *path + strlen(folder) + 1)
            VEC_PUSH(arena, found, *path);
}

/* As in a shadow directory, what may be a draft of a secret waits, and the plan ends with that. */
static bool must_wait(struct builder *builder, const struct home_copy *copy)
{
    long age = builder->plan->began.tv_sec - copy->info.st_ctime;
    long *expires = &builder->basis->expires;
    string_list secrets = {0};

    if (labs(age) >= DRAFT_SECONDS)
        return false;
    const char *folder = path_parent(builder->arena, copy->source);
    add_entries_of(&secrets, builder->arena, &builder->plan->secrets, folder);
    add_entries_of(&secrets, builder->arena, &builder->plan->found_clean, folder);
    if (!secrets.count || !drafts_has_name(path_name(copy->source), &secrets))
        return false;
    long end = clock_now() + (DRAFT_SECONDS - age) * 1000;
    *expires = *expires && *expires < end ? *expires : end;
    return true;
}

/*
 * A file that the host was saving may have been away when it would have been searched for secrets.
 * The next plan takes it.
 */
static void bring_new_files(struct walk *walk)
{
    if (!walk->new_files.count && !walk->mounts_new_file)
        return;
    struct map missed = recorder_list_missed(walk->builder->recorder, walk->builder->arena);
    size_t kept = 0;

    VEC_EACH (copy, &walk->new_files)
        if (!map_has_folder_of(&missed, copy->source) && !must_wait(walk->builder, copy))
            home_copies_put(&walk->copies, copy);
    VEC_EACH (step, &walk->added)
        if (step->kind != STEP_READ || strcmp(step->reason, LARGE_REASON) != 0 ||
            !map_has_folder_of(&missed, step->path))
            walk->added.items[kept++] = *step;
    walk->added.count = kept;
}

static int by_path(const void *left, const void *right)
{
    return path_compare(((const struct step *)left)->path, ((const struct step *)right)->path);
}

static void replace_steps(struct walk *walk)
{
    struct plan *plan = walk->builder->plan;
    __typeof__(plan->steps) steps = {0};
    struct map added = {0};

    VEC_EACH (step, &walk->added)
        map_add(&added, walk->builder->arena, step->path);
    VEC_EACH (step, &plan->steps)
        if (!map_get(&added, step->path) &&
            (!path_within(step->path, walk->home) || map_has_folder_of(&walk->mounted, step->path)))
            VEC_PUSH(walk->builder->arena, &steps, *step);
    VEC_EACH (step, &walk->added)
        VEC_PUSH(walk->builder->arena, &steps, *step);
    if (steps.count)
        qsort(steps.items, steps.count, sizeof(*steps.items), by_path);
    plan->steps = steps;
    plan_link_steps(plan);
}

/* Debian's /etc/profile sets PATH anew, and so would undo private_home_set_variables. */
static void extend_profile(struct walk *walk)
{
    struct builder *builder = walk->builder;
    struct resolved found;
    const char *line = "\nPATH=\"$HOME/.local/bin:$HOME/go/bin:$HOME/.cargo/bin:$PATH\"\n";

    if (!builder_try_resolve(builder, &found, "/etc/profile") || found.state != RESOLVED_PRESENT)
        return;
    struct step step = *plan_step_at(builder->plan, found.path);
    if (step.kind == STEP_READ)
        step = (struct step){
            .kind = STEP_COPY, .path = found.path, .reason = "the sandbox's own", .text = ""};
    if (!step.text || strcmp(step.path, found.path) != 0)
        return;
    step.text = arena_printf(builder->arena, "%s%s", step.text, line);
    VEC_PUSH(builder->arena, &walk->added, step);
}

void private_home_apply(struct builder *builder)
{
    if (!builder->private_home)
        return;
    struct walk walk = {.builder = builder, .home = builder->homes.items[0]};

    home_copies_start(&walk.copies, builder->arena, builder->private_home,
                      builder->caller->dry_run);
    home_copies_take_old_caches(&walk.copies, path_join(builder->arena, walk.home, PLAN_CACHES),
                                caches_project_name(builder));
    find_mounts(&walk);
    visit_folder(&walk, walk.home);
    /* These come last, so that no folder that has grown uses up the limits for the rest. */
    walk.is_at_end = true;
    VEC_EACH (path, &walk.put_off)
        visit(&walk, *path);
    bring_new_files(&walk);
    const char *failed = home_copies_finish(&walk.copies);
    if (failed)
        builder_notice(builder, "cannot bring ~/%s into the private home: %m", failed);
    if (walk.left_out)
        builder_notice(
            builder,
            "%s and the files after it are missing inside, as the real home has too many "
            "for a private one; move some into a new folder",
            walk.left_out);
    extend_profile(&walk);
    VEC_PUSH(builder->arena, &walk.added,
             (struct step){.kind = STEP_HOME,
                           .path = walk.home,
                           .reason = HOME_REASON,
                           .text = builder->private_home});
    replace_steps(&walk);
    builder->plan->private_home = builder->private_home;
}

/* The folders are listed while they are absent too, so that what is installed runs at once. */
void private_home_set_variables(struct builder *builder)
{
    if (!builder->private_home)
        return;
    builder_set(builder, "PATH",
                arena_printf(builder->arena, PROGRAM_FOLDERS ":%2$s", builder->homes.items[0],
                             builder_passed(builder, "PATH") ?: "/usr/local/bin:/usr/bin:/bin"));
}
