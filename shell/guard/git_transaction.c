#include "shell/guard/git_transaction.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "shell/guard/reports.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <unistd.h>

enum {
    TRANSACTION_LIMIT = 64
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

bool transaction_is_due(struct judge *judge, const struct change *change, bool *applies)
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

void transaction_drop_deferred(struct transaction *transaction)
{
    VEC_EACH (deferred, &transaction->deferred)
        io_close(&deferred->copy);
    transaction->deferred.count = 0;
}

void transaction_finish(struct judge *judge, struct transaction *transaction)
{
    LIST_REMOVE(transaction, link);
    judge->busy--;
    transaction_drop_deferred(transaction);
    git_journal_free(&transaction->journal);
    close(transaction->pidfd);
    free(transaction);
}

struct transaction *transaction_of(const struct judge *judge, pid_t process)
{
    struct transaction *transaction = LIST_FIRST(&judge->transactions);

    while (transaction && transaction->process != process)
        transaction = LIST_NEXT(transaction, link);
    return transaction;
}

void transaction_begin(struct judge *judge, const struct change *change, bool applies)
{
    if (!applies && makes(change, ".git")) {
        note_fresh(judge, change->target.path);
        return;
    }
    /* Other programs have locks of that name. */
    if (!applies &&
        (!(change->flags & O_EXCL) || faccessat(change->target.folder, "HEAD", F_OK, 0) < 0))
        return;
    struct transaction *transaction = transaction_of(judge, change->process);
    if (transaction && (applies || transaction->lock))
        return;
    if (transaction)
        transaction_finish(judge, transaction);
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

struct transaction *transaction_find(struct judge *judge, const struct change *change)
{
    struct transaction *own = transaction_of(judge, change->process);

    if (own && own->lock)
        return own;
    for (struct transaction *each = LIST_FIRST(&judge->transactions), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        if (poll(&(struct pollfd){each->pidfd, POLLIN, 0}, 1, 0) == 1)
            transaction_finish(judge, each);
        else if (each == own || is_worker(judge, each, change->process))
            return each;
    }
    return NULL;
}

/* With --recurse-submodules, git has these do the work, and they do so in turn. */
static bool is_inner(const struct process_table *processes, struct transaction *transaction,
                     pid_t process)
{
    if (process != transaction->inner && process != transaction->not_inner) {
        pid_t above = process;
        while (above && above != transaction->process &&
               (process_is(processes, above, "git", "read-tree") ||
                process_is(processes, above, "git", "update-ref") ||
                process_is(processes, above, "git", "checkout--worker")))
            above = process_parent(processes, above);
        *(above == transaction->process ? &transaction->inner : &transaction->not_inner) = process;
    }
    return process == transaction->inner;
}

struct transaction *transaction_around(struct judge *judge, pid_t process)
{
    struct transaction *oldest = NULL;

    for (struct transaction *each = LIST_FIRST(&judge->transactions); each;
         each = LIST_NEXT(each, link))
        if (each->lock && each->process != process && each->worker != process &&
            is_inner(judge->processes, each, process))
            oldest = each;
    return oldest;
}

bool transaction_covers(const struct transaction *transaction, const char *path)
{
    return path && !strstr(path, "/.git/") &&
           !(transaction->has_locked && path_within(path, transaction->folder));
}
