#include "shell/guard/git_rollback.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/git/index.h"
#include "shell/guard/git_journal.h"
#include "shell/guard/held.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <unistd.h>

enum {
    TRANSACTION_LIMIT = 64,
    DEFERRED_LIMIT = 256,
};

#define REASON_HIDDEN "it is hidden, and what git tracks of it cannot be changed from inside"

/* A protected file that git believes it has removed or written. */
struct deferred {
    const char *path;
    const char *reason;
    int copy; /* the new content, in memory; -1 for none */
    bool askable;
};

struct transaction {
    LIST_ENTRY(transaction) link;
    pid_t process;
    pid_t stash;        /* for `git clean`, the `git stash` that runs it; else 0 */
    int pidfd;          /* of that, or else of the process */
    const char *lock;   /* NULL for `git apply` and `git clean` */
    const char *folder; /* that holds the lock, or else the files */
    bool has_locked;
    string_list fresh; /* the empty work trees, if there is no index yet */
    pid_t worker;      /* the last process that was found to help it, and the last that did not */
    pid_t stranger;
    struct git_journal journal;
    VEC(struct deferred) deferred;
    const char *spared; /* the first hidden file that git believes it has changed, or NULL */
    bool doomed;
    struct file_report refusal; /* the first, if it is doomed */
};

static bool makes(const struct change *change, const char *name)
{
    return change->kind == CHANGE_MAKE && !strcmp(change->target.name, name);
}

static pid_t stash_behind(const struct process_table *processes, pid_t process)
{
    pid_t parent =
        process_is(processes, process, "git", "clean") ? process_parent(processes, process) : 0;

    return parent && process_is(processes, parent, "git", "stash") ? parent : 0;
}

static bool works_without_lock(const struct process_table *processes, pid_t process)
{
    struct arena arena = {0};
    string_list arguments = process_arguments(&arena, processes, process);
    bool does = arguments.count && !strcmp(arguments.items[0], "git") &&
                (string_list_has(&arguments, "apply") ||
                 (string_list_has(&arguments, "clean") && stash_behind(processes, process)));

    arena_free(&arena);
    return does;
}

bool rollback_is_due(struct judge *judge, const struct change *change, bool *applies)
{
    _Atomic pid_t *known = &judge->known[change->process % JUDGE_KNOWN_PROCESSES];

    *applies = *known != change->process &&
               atomic_exchange(known, change->process) != change->process &&
               works_without_lock(judge->processes, change->process);
    return *applies || makes(change, "index.lock") || makes(change, ".git");
}

static bool holds_only_git(const char *folder)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, folder, O_NOFOLLOW);

    for (struct dirent *entry; dir && (entry = io_next_entry(dir));)
        if (strcmp(entry->d_name, ".git") != 0)
            return false;
    return dir;
}

static void note_fresh(struct judge *judge, const char *dot_git)
{
    char *folder = strndup(dot_git, (size_t)(path_name(dot_git) - 1 - dot_git));
    char **slot = &judge->fresh[judge->fresh_count % JUDGE_FRESH_TREES];

    if (!folder || !holds_only_git(folder)) {
        free(folder);
        return;
    }
    free(*slot);
    *slot = folder;
    judge->fresh_count++;
}

static void take_fresh(struct judge *judge, struct transaction *transaction)
{
    struct arena *arena = &transaction->journal.arena;

    for (char **folder = judge->fresh; folder < judge->fresh + JUDGE_FRESH_TREES; folder++)
        if (*folder && holds_only_git(*folder)) {
            VEC_PUSH(arena, &transaction->fresh, arena_strdup(arena, *folder));
        } else {
            free(*folder);
            *folder = NULL;
        }
}

static void drop_deferred(struct transaction *transaction)
{
    VEC_EACH (deferred, &transaction->deferred)
        io_close(&deferred->copy);
    transaction->deferred.count = 0;
}

static void finish(struct judge *judge, struct transaction *transaction)
{
    LIST_REMOVE(transaction, link);
    judge->busy--;
    drop_deferred(transaction);
    git_journal_free(&transaction->journal);
    close(transaction->pidfd);
    free(transaction);
}

static struct transaction *find_own(const struct judge *judge, pid_t process)
{
    struct transaction *transaction = LIST_FIRST(&judge->transactions);

    while (transaction && transaction->process != process)
        transaction = LIST_NEXT(transaction, link);
    return transaction;
}

void rollback_begin(struct judge *judge, const struct change *change, bool applies)
{
    if (!applies && makes(change, ".git")) {
        note_fresh(judge, change->target.path);
        return;
    }
    /* Other programs have locks of that name. */
    if (!applies &&
        (!(change->flags & O_EXCL) || faccessat(change->target.folder, "HEAD", F_OK, 0) < 0))
        return;
    struct transaction *transaction = find_own(judge, change->process);
    if (transaction && (applies || transaction->lock))
        return;
    if (transaction)
        finish(judge, transaction);
    pid_t stash = applies ? stash_behind(judge->processes, change->process) : 0;
    AUTO_CLOSE int pidfd =
        judge->busy < TRANSACTION_LIMIT ? pidfd_open(stash ?: change->process, 0) : -1;
    if (pidfd < 0 || !(transaction = malloc(sizeof(*transaction))))
        return;
    *transaction = (struct transaction){
        .process = change->process, .stash = stash, .pidfd = io_take(&pidfd), .journal.spill = -1};
    struct arena *arena = &transaction->journal.arena;
    transaction->folder =
        applies ? arena_strdup(arena, plan_step_at(&judge->plan, change->target.path)->path)
                : path_parent(arena, change->target.path);
    transaction->has_locked = !applies;
    if (!applies)
        transaction->lock = arena_strdup(arena, change->target.path);
    if (!applies && faccessat(change->target.folder, "index", F_OK, 0) < 0)
        take_fresh(judge, transaction);
    LIST_INSERT_HEAD(&judge->transactions, transaction, link);
    judge->busy++;
}

/* With checkout.workers, children write the files. Hooks and editors are children too. */
static bool is_worker(const struct judge *judge, struct transaction *transaction, pid_t process)
{
    if (process != transaction->worker && process != transaction->stranger) {
        bool helps = process_parent(judge->processes, process) == transaction->process &&
                     process_is(judge->processes, process, "git", "checkout--worker");
        *(helps ? &transaction->worker : &transaction->stranger) = process;
    }
    return process == transaction->worker;
}

struct transaction *rollback_find(struct judge *judge, const struct change *change)
{
    struct transaction *own = find_own(judge, change->process);

    if (own && own->lock)
        return own;
    for (struct transaction *each = LIST_FIRST(&judge->transactions), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        if (poll(&(struct pollfd){each->pidfd, POLLIN, 0}, 1, 0) == 1)
            finish(judge, each);
        else if (each == own || is_worker(judge, each, change->process))
            return each;
    }
    return NULL;
}

bool rollback_covers(const struct transaction *transaction, const char *path)
{
    return path && !strstr(path, "/.git/") &&
           !(transaction->has_locked && path_within(path, transaction->folder));
}

bool rollback_is_first(const struct transaction *transaction, const struct ruling *ruling)
{
    return ruling->owner && string_list_has(&transaction->fresh, ruling->owner) &&
           rollback_covers(transaction, ruling->path);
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
        !rollback_covers(transaction, path) ||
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
        !rollback_covers(transaction, ruling->path) || !replaces_file(change) ||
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
    /* Without an approval it is never made. */
    change->counts &= judge->plan.names.asks;
    change->result = 0;
    return true;
}

bool rollback_has_deferred(const struct judge *judge, pid_t process)
{
    const struct transaction *transaction = find_own(judge, process);

    return transaction && (transaction->deferred.count || transaction->spared);
}

long rollback_record(struct transaction *transaction, const struct change *change)
{
    transaction->journal.before_last = transaction->journal.steps.count;
    if (!rollback_covers(transaction, change->target.path))
        return 0;
    if (transaction->doomed && !transaction->lock)
        return -EROFS;
    git_journal_record(&transaction->journal, change, transaction->folder);
    return 0;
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
    if (!rollback_covers(transaction, change->target.path) ||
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
        finish(judge, cleaning);
    drop_deferred(transaction);
    transaction->lock = transaction->spared = NULL;
    if (!goes_on)
        finish(judge, transaction);
    return doomed && commits ? -EROFS : 0;
}

long rollback_ask(struct judge *judge, const struct change *change, struct trap *trap)
{
    struct arena arena = {0};
    struct file_report first = {0};
    struct client client = client_of(judge->processes, change->process);

    pthread_mutex_lock(&judge->lock);
    struct transaction *transaction = find_own(judge, change->process);
    edit_list edits = transaction ? gather(&arena, transaction, &first) : (edit_list){0};
    pthread_mutex_unlock(&judge->lock);

    long answer = edits.count ? edits_ask(&arena, &edits, &client, &first, trap) : 0;
    pthread_mutex_lock(&judge->lock);
    transaction = find_own(judge, change->process);
    if (transaction && (!answer || answer == -EROFS))
        drop_deferred(transaction);
    if (transaction && answer == -EROFS)
        doom(transaction, first);
    pthread_mutex_unlock(&judge->lock);
    client_close(&client);
    arena_free(&arena);
    return answer == -EROFS ? 0 : answer;
}
