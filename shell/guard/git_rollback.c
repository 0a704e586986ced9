#include "shell/guard/git_rollback.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/fs/resolve.h"
#include "lib/git/index.h"
#include "shell/guard/held.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
    DEFERRED_LIMIT = 256,
    LINKED_LIMIT = 1024, /* files and folders that are compared for one link among hooks */
};

#define REASON_HIDDEN "it is hidden, and what git tracks of it cannot be changed from inside"

static bool is_link_to(const char *path, const char *text)
{
    char found[PATH_MAX + 1] = "";

    return readlink(path, found, PATH_MAX) > 0 && !strcmp(found, text);
}

/* Saves what `fd` holds, text or not, as a new file at `path`, if `model` holds the same. */
static bool save_if_copy(struct arena *arena, const char *path, int fd, const char *model)
{
    AUTO_CLOSE int original = path_open(AT_FDCWD, model, O_RDONLY | O_NONBLOCK);
    struct stat ours, theirs;

    if (fstat(fd, &ours) < 0 || fstat(original, &theirs) < 0 || !S_ISREG(theirs.st_mode) ||
        ours.st_size != theirs.st_size || ours.st_size > GIT_FILE_LIMIT ||
        ((ours.st_mode ^ theirs.st_mode) & S_IXUSR))
        return false;
    size_t size = (size_t)ours.st_size;
    char *bytes = arena_alloc(arena, 2 * size + 1);
    if (pread(fd, bytes, size, 0) != ours.st_size ||
        pread(original, bytes + size, size, 0) != ours.st_size ||
        memcmp(bytes, bytes + size, size) != 0 ||
        !content_save(arena, path, (struct content){"", S_IRUSR | S_IWUSR}))
        return false;
    AUTO_CLOSE int saved = path_open(AT_FDCWD, path, O_WRONLY | O_NONBLOCK);
    fchmod(saved, ours.st_mode & ACCESSPERMS); /* some file systems have no modes */
    return io_write_all(saved, bytes, size);
}

/*
 * What a link among a new worktree's hooks leads to may have been checked out ahead of it. A file
 * is saved anew, since a command may still have it open. What is absent is compared when it comes.
 */
static bool adopt_linked(struct arena *arena, const char *top, const char *path, const char *model,
                         size_t *count)
{
    struct resolved ours, theirs;

    if (++*count > LINKED_LIMIT || !resolve_path(&ours, arena, path) ||
        !resolve_path(&theirs, arena, model))
        return false;
    if ((ours.state == RESOLVED_ABSENT && path_within(ours.path, top)) ||
        !strcmp(ours.path, theirs.path))
        return true;
    if (ours.state != RESOLVED_PRESENT || theirs.state != RESOLVED_PRESENT ||
        !path_within(ours.path, top))
        return false;
    if (S_ISREG(ours.info.st_mode)) {
        AUTO_CLOSE int fd = path_open(AT_FDCWD, ours.path, O_RDONLY | O_NONBLOCK);
        return save_if_copy(arena, ours.path, fd, theirs.path);
    }
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, ours.path, O_NOFOLLOW);
    for (struct dirent *entry; dir && (entry = io_next_entry(dir));)
        if (!adopt_linked(arena, top, path_join(arena, ours.path, entry->d_name),
                          path_join(arena, theirs.path, entry->d_name), count))
            return false;
    return dir && !errno;
}

bool rollback_is_first(struct arena *arena, const struct judge *judge,
                       const struct transaction *transaction, const struct change *change,
                       const struct ruling *ruling)
{
    if (!ruling->owner || !string_list_has(&transaction->fresh, ruling->owner) ||
        !transaction_covers(transaction, ruling->path))
        return false;
    struct git_worktree_hook hook = git_worktree_hook(arena, &judge->plan.names, ruling->path);
    VEC_EACH (model, &hook.models)
        if (change->link_text && is_link_to(*model, change->link_text) &&
            adopt_linked(arena, hook.top,
                         path_join(arena, path_parent(arena, ruling->path), change->link_text),
                         *model, &(size_t){0}))
            return true;
    /* A worktree's other hooks are put off, until copy_hooks can compare them. */
    return !hook.top || (change->kind == CHANGE_MAKE && S_ISDIR(change->mode));
}

static bool replaces_file(const struct change *change)
{
    return change->kind == CHANGE_REMOVE ||
           (change->kind == CHANGE_MAKE && (change->flags & O_ACCMODE));
}

/* For a change that makes a file: gives git one in memory, and returns ours or -1. */
static int stand_in(const struct judge *judge, struct change *change)
{
    return held_stand_in(judge, change,
                         (struct content){"", change->mode & ~change->umask & ACCESSPERMS});
}

/* The work tree that goes with the index, if a file that it tracks is hidden; else NULL. */
static const char *tree_with_hidden(struct arena *arena, const struct names *names,
                                    const struct transaction *transaction)
{
    VEC_EACH (file, &names->tracked)
        if (transaction->lock && !strcmp(file->folder, transaction->folder))
            return arena_strndup(arena, file->path, strlen(file->path) - strlen(file->name) - 1);
    return NULL;
}

bool rollback_spare_hidden(struct judge *judge, struct transaction *transaction,
                           struct change *change)
{
    struct arena *arena = &transaction->journal.arena;
    const char *path = change->target.path;

    if (!judge->plan.names.tracked.count || !replaces_file(change) ||
        plan_step_at(&judge->plan, path)->kind != STEP_BLANK ||
        !transaction_covers(transaction, path) ||
        !tree_with_hidden(arena, &judge->plan.names, transaction))
        return false;
    AUTO_CLOSE int copy = change->kind == CHANGE_MAKE ? stand_in(judge, change) : -1;
    if (change->kind == CHANGE_MAKE && copy < 0)
        return false;
    transaction->spared = transaction->spared ?: arena_strdup(arena, path);
    change->result = 0;
    return true;
}

bool rollback_defer(struct judge *judge, struct transaction *transaction, struct change *change,
                    const struct ruling *ruling)
{
    struct arena *arena = &transaction->journal.arena;
    bool removes = change->kind == CHANGE_REMOVE;
    struct deferred *found = NULL;

    if (!transaction->lock || !(ruling->askable || (removes && change->target.type != S_IFDIR)) ||
        !transaction_covers(transaction, ruling->path) || !replaces_file(change) ||
        transaction->deferred.count == DEFERRED_LIMIT)
        return false;
    int copy = removes ? -1 : stand_in(judge, change);
    if (!removes && copy < 0)
        return false;
    VEC_EACH (deferred, &transaction->deferred)
        if (!strcmp(deferred->path, ruling->path))
            found = deferred;
    if (found) {
        io_close(&found->copy);
        found->copy = copy;
    } else {
        VEC_PUSH(arena, &transaction->deferred,
                 (struct deferred){arena_strdup(arena, ruling->path),
                                   arena_strdup(arena, ruling->reason), copy, ruling->askable});
    }
    /* Without an approval it is never made, but for a new worktree's hooks. */
    change->counts &= judge->plan.names.asks || transaction->fresh.count;
    change->result = 0;
    return true;
}

bool rollback_has_deferred(const struct judge *judge, pid_t process)
{
    const struct transaction *transaction = transaction_of(judge, process);

    return transaction && (transaction->deferred.count || transaction->spared);
}

long rollback_record(struct transaction *transaction, const struct change *change)
{
    transaction->journal.before_last = transaction->journal.steps.count;
    if (!transaction_covers(transaction, change->target.path))
        return 0;
    if (transaction->doomed && !transaction->lock)
        return -EROFS;
    git_journal_record(&transaction->journal, change, transaction->folder);
    return 0;
}

void rollback_record_inner(struct transaction *transaction, const struct change *change)
{
    struct git_journal *journal = &transaction->journal;
    const char *name = change->target.name;

    journal->before_last = journal->steps.count;
    if (transaction_covers(transaction, change->target.path))
        git_journal_record(journal, change, transaction->folder);
    else if (change->kind != CHANGE_RENAME || change->target.type != S_IFREG)
        return;
    else if (!strcmp(name, "index") || !strcmp(name, "HEAD"))
        git_journal_record_content(journal, change, transaction->folder);
    else /* A reftable has HEAD among its tables, and the old ones may be gone. */
        journal->incomplete |= !strcmp(name, "tables.list");
}

void rollback_forget(struct transaction *transaction)
{
    git_journal_forget(&transaction->journal);
}

static void doom(struct transaction *transaction, struct file_report report)
{
    struct arena *arena = &transaction->journal.arena;

    if (transaction->doomed)
        return;
    report.path = arena_strdup(arena, report.path);
    report.reason = arena_strdup(arena, report.reason ?: "");
    transaction->refusal = report;
    transaction->doomed = true;
}

/* That of the `git clean` that the same `git stash` has run before, or NULL. */
static struct transaction *find_cleaning(const struct judge *judge, const struct transaction *reset)
{
    for (struct transaction *each = LIST_FIRST(&judge->transactions); each;
         each = LIST_NEXT(each, link))
        if (each->stash && each != reset &&
            each->stash == process_parent(judge->processes, reset->process))
            return each;
    return NULL;
}

/* A rebase or a series of picks keeps the commits that it has made so far. */
static bool is_one_step(struct transaction *transaction)
{
    static const char *const states[] = {"rebase-merge", "rebase-apply", "sequencer"};

    for (size_t i = 0; transaction->lock && i < COUNT_OF(states); i++)
        if (access(path_join(&transaction->journal.arena, transaction->folder, states[i]), F_OK) ==
            0)
            return true;
    return false;
}

static void undo(struct judge *judge, struct transaction *transaction, const struct change *change)
{
    struct client client = client_of(judge->processes, transaction->process);
    struct transaction *cleaning = find_cleaning(judge, transaction);
    struct file_report report = transaction->refusal;
    bool whole =
        git_journal_undo(&transaction->journal, &judge->plan, change->kind == CHANGE_RENAME);

    if (cleaning)
        whole &= git_journal_undo(&cleaning->journal, &judge->plan, false);
    report.kind = REPORT_LOUD;
    report.outcome =
        !whole ? "git has stopped, and not all of its changes could be taken back: see git status"
        : is_one_step(transaction)
            ? "git has stopped, and the work tree is as it was before this step: see git status"
            : "git has stopped, and the work tree is as it was";
    client_report(&client, &report, -1);
    client_close(&client);
}

bool rollback_refuse(struct judge *judge, struct transaction *transaction,
                     const struct change *change, struct file_report report)
{
    /* git tries to remove each folder that it may have emptied. Only `git clean` minds. */
    if (!transaction_covers(transaction, change->target.path) ||
        (change->kind == CHANGE_REMOVE && change->target.type == S_IFDIR && !transaction->stash))
        return false;
    bool is_first = !transaction->doomed;
    doom(transaction, report);
    if (is_first && !transaction->lock)
        undo(judge, transaction, change);
    return true;
}

bool rollback_is_end(const struct transaction *transaction, const struct change *change)
{
    const char *path = change->kind == CHANGE_RENAME   ? change->source.path
                       : change->kind == CHANGE_REMOVE ? change->target.path
                                                       : NULL;

    return path && transaction->lock && !strcmp(path, transaction->lock);
}

static struct file_report report_on(const struct deferred *deferred)
{
    return (struct file_report){REPORT_LOUD,      ACCESS_WRITE, deferred->path,
                                deferred->reason, NULL,         deferred->askable};
}

/* Those that change something. Dooms the transaction if one cannot be shown. */
static edit_list gather(struct arena *arena, struct transaction *transaction,
                        struct file_report *first)
{
    edit_list edits = {0};

    VEC_EACH (deferred, &transaction->deferred) {
        struct edit edit = {.path = arena_strdup(arena, deferred->path)};
        if (!deferred->askable || !content_read(&edit.before, arena, edit.path) ||
            (deferred->copy >= 0 && !content_read_open(&edit.after, arena, deferred->copy)))
            doom(transaction, report_on(deferred));
        else if (!edit_is_idle(&edit))
            VEC_PUSH(arena, &edits, edit);
        if (edits.count == 1 && !first->path) {
            *first = report_on(deferred);
            first->path = edit.path;
            first->reason = arena_strdup(arena, first->reason);
        }
    }
    return edits;
}

/* git inside cannot read a hidden file, so a new entry for it is never what someone meant. */
static void check_hidden(struct arena *arena, const struct plan *plan,
                         struct transaction *transaction, const string_list *changed)
{
    const char *tree = tree_with_hidden(arena, &plan->names, transaction);
    const char *path = changed ? NULL : transaction->spared;

    for (size_t i = 0; tree && changed && i < changed->count && !path; i++) {
        const char *each = path_join(arena, tree, changed->items[i]);
        enum step_kind kind = plan_step_at(plan, each)->kind;
        path = kind == STEP_BLANK || kind == STEP_HIDE ? each : NULL;
    }
    if (path)
        doom(transaction,
             (struct file_report){.access = ACCESS_WRITE, .path = path, .reason = REASON_HIDDEN});
}

static bool has_entry(const string_list *names, const char *path)
{
    size_t length = strlen(path);

    VEC_EACH (name, names) {
        size_t rest = strlen(*name);
        if (rest < length && path[length - rest - 1] == '/' && !strcmp(path + length - rest, *name))
            return true;
    }
    return false;
}

/* git removes a file and keeps its entry only to make the tree sparse, and copes if the file stays.
 */
static void keep_unchanged(struct transaction *transaction, const string_list *changed)
{
    size_t left = 0;

    VEC_EACH (deferred, &transaction->deferred)
        if (deferred->copy >= 0 || has_entry(changed, deferred->path))
            transaction->deferred.items[left++] = *deferred;
    transaction->deferred.count = left;
}

static void compare_indexes(struct arena *arena, const struct plan *plan,
                            struct transaction *transaction, bool commits)
{
    string_list changed = {0};
    bool is_known =
        commits &&
        (transaction->deferred.count || tree_with_hidden(arena, &plan->names, transaction)) &&
        git_index_changes(&changed, arena, transaction->folder, "index.lock");

    check_hidden(arena, plan, transaction, is_known ? &changed : NULL);
    if (is_known)
        keep_unchanged(transaction, &changed);
}

static bool copy_hook(struct arena *arena, const struct names *names,
                      struct transaction *transaction, const struct deferred *deferred)
{
    struct git_worktree_hook hook = git_worktree_hook(arena, names, deferred->path);

    if (!hook.top || !string_list_has(&transaction->fresh, hook.top) || deferred->copy < 0)
        return false;
    VEC_EACH (model, &hook.models)
        if (save_if_copy(arena, deferred->path, deferred->copy, *model))
            return true;
    return false;
}

/* Saves those hooks of a new worktree that are as in another work tree; see git_nested.h. */
static void copy_hooks(struct arena *arena, const struct names *names,
                       struct transaction *transaction)
{
    size_t left = 0;

    VEC_EACH (deferred, &transaction->deferred)
        if (copy_hook(arena, names, transaction, deferred)) {
            io_close(&deferred->copy);
            git_journal_record(&transaction->journal,
                               &(struct change){CHANGE_MAKE, .target.path = deferred->path},
                               transaction->folder);
        } else {
            transaction->deferred.items[left++] = *deferred;
        }
    transaction->deferred.count = left;
}

static void fail_call(const struct judge *judge, pid_t process)
{
    struct client client = client_of(judge->processes, process);

    client_fail(&client);
    client_close(&client);
}

long rollback_end(struct judge *judge, struct transaction *transaction, const struct change *change)
{
    struct arena arena = {0};
    struct file_report first = {0};
    bool commits = change->kind == CHANGE_RENAME;

    compare_indexes(&arena, &judge->plan, transaction, commits);
    if (commits && transaction->fresh.count)
        copy_hooks(&arena, &judge->plan.names, transaction);
    bool changes = gather(&arena, transaction, &first).count;
    /* With --source it leaves the index alone, so it drops the lock though it has succeeded. */
    bool restores = !commits && (changes || transaction->doomed) &&
                    process_is(judge->processes, change->process, "git", "restore");
    if (changes && !((commits || restores) && judge->plan.names.asks))
        doom(transaction, first);
    arena_free(&arena);
    bool doomed = transaction->doomed;
    if (changes && !doomed) {
        git_journal_seal(&transaction->journal);
        return 1;
    }
    if (doomed)
        undo(judge, transaction, change);
    /* It takes no notice that the rename has failed, and goes on to remove whole folders. */
    bool goes_on =
        doomed && process_is(judge->processes, change->process, "git", "sparse-checkout");
    if (goes_on || (doomed && restores))
        fail_call(judge, change->process);
    struct transaction *cleaning = find_cleaning(judge, transaction);
    if (cleaning)
        transaction_finish(judge, cleaning);
    transaction_drop_deferred(transaction);
    transaction->lock = transaction->spared = NULL;
    if (!goes_on)
        transaction_finish(judge, transaction);
    return doomed && commits ? -EROFS : 0;
}

long rollback_ask(struct judge *judge, const struct change *change, struct trap *trap)
{
    struct arena arena = {0};
    struct file_report first = {0};
    struct client client = client_of(judge->processes, change->process);

    pthread_mutex_lock(&judge->lock);
    struct transaction *transaction = transaction_of(judge, change->process);
    edit_list edits = transaction ? gather(&arena, transaction, &first) : (edit_list){0};
    pthread_mutex_unlock(&judge->lock);

    long answer = edits.count ? edits_ask(&arena, &edits, &client, &first, trap) : 0;
    pthread_mutex_lock(&judge->lock);
    transaction = transaction_of(judge, change->process);
    if (transaction && (!answer || answer == -EROFS))
        transaction_drop_deferred(transaction);
    if (transaction && answer == -EROFS)
        doom(transaction, first);
    pthread_mutex_unlock(&judge->lock);
    client_close(&client);
    arena_free(&arena);
    return answer == -EROFS ? 0 : answer;
}
