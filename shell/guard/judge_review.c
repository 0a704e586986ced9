#include "shell/guard/judge_review.h"

#include "lib/base/io.h"
#include "shell/guard/events.h"
#include "shell/guard/git_cache.h"
#include "shell/guard/held.h"
#include "shell/guard/judge.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    REPORT_LIMIT = 8 /* in a row about one process, which may be removing a whole tree */
};

static void report(struct judge *judge, struct transaction *transaction,
                   const struct change *change, struct file_report about)
{
    if (transaction && rollback_refuse(judge, transaction, change, about))
        return;
    judge->reports = judge->last_reported == change->process ? judge->reports + 1 : 1;
    judge->last_reported = change->process;
    /* A shell refuses its own redirections, line after line. */
    if (judge->reports > REPORT_LIMIT && !(change->flags & O_CREAT && !(change->flags & O_EXCL)))
        return;
    if (events_refusal(judge->steps, judge->processes, change->process, &about))
        return;
    struct client client = client_of(judge->processes, change->process);
    if (process_minds_refusal(judge->processes, change->process, about.reason && about.reason[0]))
        about.kind = REPORT_LOUD;
    client_report(&client, &about, -1);
    client_close(&client);
}

static struct file_report report_on(const struct ruling *ruling)
{
    return (struct file_report){REPORT_QUIET,   ruling->access, ruling->path,
                                ruling->reason, NULL,           ruling->yields};
}

static bool is_full_folder(const struct change *change)
{
    if (change->kind != CHANGE_REMOVE || change->target.type != S_IFDIR)
        return false;
    AUTO_CLOSEDIR DIR *dir = io_opendir(change->target.folder, change->target.name, O_NOFOLLOW);
    return dir && io_next_entry(dir);
}

static long refuse(struct review *review)
{
    const struct change *change = review->change;

    if (is_full_folder(change))
        return change->flags & AT_REMOVEDIR ? -ENOTEMPTY : -EISDIR;
    report(review->judge, review->memo.transaction, change, report_on(&review->ruling));
    return -EROFS;
}

/* By the subcommand alone, as a branch or a worktree can have that name too. */
static bool is_git_clean(struct review *review)
{
    static const char *const with_value[] = {"-c", "--git-dir", "--work-tree"}; /* and -C */
    string_list words =
        process_arguments(&review->memo.arena, review->judge->processes, review->change->process);
    size_t at = 1;

    while (at < words.count && words.items[at][0] == '-')
        at += 1 + name_is_one_of(words.items[at], with_value, COUNT_OF(with_value));
    return at < words.count && !strcmp(words.items[0], "git") && !strcmp(words.items[at], "clean");
}

/*
 * Most projects ignore a protected name, such as .idea or .husky/_, so `git clean -x` would always
 * fail. It is told that these and the folders around them are gone, and a note says otherwise.
 */
static bool spare_from_cleaning(struct review *review)
{
    struct judge *judge = review->judge;
    struct change *change = review->change;
    const struct ruling *ruling = &review->ruling;
    _Atomic pid_t *spared = &judge->spared[change->process % JUDGE_KNOWN_PROCESSES];

    if (change->kind != CHANGE_REMOVE || review->memo.transaction)
        return false;
    bool stays = ruling->reason ? ruling->yields && !(judge->plan.names.asks && ruling->askable)
                                : *spared == change->process && is_full_folder(change);
    if (!stays || !is_git_clean(review))
        return false;
    if (atomic_exchange(spared, change->process) != change->process) {
        struct file_report about = report_on(ruling);
        about.reason = arena_printf(
            &review->memo.arena, "%s; git clean leaves the protected names in place", about.reason);
        report(judge, NULL, change, about);
    }
    change->counts = false;
    change->result = 0;
    return true;
}

/* Turns one of git's files, which was allowed if it passed a check, into a refused one. */
static void fail_check(struct review *review, const char *reason)
{
    struct ruling *ruling = &review->ruling;

    ruling->askable = ruling->checks && (!ruling->reason || ruling->askable);
    ruling->yields = !ruling->reason || ruling->yields;
    ruling->reason = ruling->reason ?: reason;
    ruling->path = ruling->path ?: ruling->git.file;
    ruling->checks = false;
}

static bool is_open(const struct change *change)
{
    return change->kind == CHANGE_WRITE ||
           (change->kind == CHANGE_MAKE && S_ISREG(change->mode) && change->flags);
}

static long hold(struct review *review, bool asks)
{
    long result = held_open(review->judge, review->change, &review->ruling, asks);

    return result ?: JUDGE_DONE;
}

/* The content of a file that is renamed or linked, which may be a held one. It is read once. */
static const struct content *source_content(struct review *review)
{
    const char *path = review->change->source.path;
    struct arena *arena = &review->memo.arena;

    if (!review->source.text && path && !held_take(review->judge, arena, path, &review->source) &&
        !content_read(&review->source, arena, path))
        review->source.text = NULL;
    return review->source.text ? &review->source : NULL;
}

/* Lets a person decide on a refused change, if policy says so and a diff can show it. */
static long refuse_or_ask(struct review *review)
{
    const struct change *change = review->change;
    struct memo *memo = &review->memo;
    struct arena *arena = &memo->arena;
    struct edit edit = {.path = arena_strdup(arena, change->target.path)};
    bool renames = change->kind == CHANGE_RENAME;
    struct content source;

    if (!review->judge->plan.names.asks || !review->ruling.askable)
        return refuse(review);
    if (is_open(change))
        return hold(review, true);
    if (!(renames ? source_content(review) != NULL : change->kind == CHANGE_REMOVE) ||
        !content_read(&edit.before, arena, edit.path))
        return refuse(review);
    edit.after = review->source;
    VEC_PUSH(arena, &memo->edits, edit);
    if (renames && content_read(&source, arena, change->source.path)) {
        const char *path = arena_strdup(arena, change->source.path);
        /* A draft in a protected folder is an empty file. Anything else there is part of the diff.
         */
        if (!names_judge(&review->judge->plan.names, path, NAME_REMOVE))
            memo->draft = path;
        else if (source.text && !source.text[0] && edit.after.text[0])
            content_save(arena, path, (struct content){0});
        else
            VEC_PUSH(arena, &memo->edits, (struct edit){path, source, {0}});
    }
    memo->about = report_on(&review->ruling);
    memo->about.path = arena_strdup(arena, memo->about.path);
    memo->about.reason = arena_strdup(arena, memo->about.reason);
    memo->kind = MEMO_EDITS;
    return JUDGE_WAIT;
}

/* A rename or link onto one of git's files. What is saved is the copy that has been checked. */
static long check_and_copy(struct review *review)
{
    struct change *change = review->change;
    struct arena *arena = &review->memo.arena;
    const struct git_name *name = &review->ruling.git;
    struct content before = {0};

    /* Its paths end in NULs, and none of them is kept. */
    if (name->role == GIT_RERERE)
        before = review->source = (struct content){"", S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH};
    bool is_text =
        source_content(review) && (before.text || content_read(&before, arena, name->file));
    struct content after = review->source;
    const char *reason = !is_text ? name->reason
                                  : git_check_content(arena, &review->judge->plan.names, name,
                                                      before.text ?: "", &after.text);
    if (reason || review->ruling.reason) {
        fail_check(review, reason);
        return refuse_or_ask(review);
    }
    bool saved = content_save(arena, name->path, after) &&
                 (change->kind == CHANGE_LINK ||
                  unlinkat(change->source.folder, change->source.name, 0) == 0);
    change->result = saved ? 0 : -errno;
    return JUDGE_DONE;
}

/*
 * Whether a write to one of git's files is held for a check, or refused at once. Holding is always
 * safe, but the writer is told of no failure, so it is only for writes that are likely to pass.
 */
static bool is_likely_harmless(const struct review *review)
{
    const struct change *change = review->change;
    const struct process_table *processes = review->judge->processes;
    const struct git_name *name = &review->ruling.git;
    struct arena arena = {0};

    if (name->role == GIT_HOOK)
        return process_is(processes, change->process, "git-lfs", NULL) ||
               (review->judge->plan.names.templates.count &&
                process_is(processes, change->process, "git", NULL));
    if (name->role == GIT_TODO || name->role == GIT_STRATEGY || name->role == GIT_ALTERNATES)
        return true;
    /* Husky sets this on each npm install, and goes on to write its hooks unless that fails. */
    if (process_is(processes, change->process, "git", "core.hooksPath"))
        return false;
    if (name->role == GIT_COMMONDIR) {
        const char *text = GIT_COMMONDIR_TEXT;
        bool fits = !git_check_content(&arena, &review->judge->plan.names, name, "", &text);
        arena_free(&arena);
        if (!fits)
            return false;
    }
    /* A new file may be a copy of a repository's. In a project's own, only git has business. */
    return (change->kind == CHANGE_MAKE &&
            !names_judge(&review->judge->plan.names, name->path, NAME_REMOVE)) ||
           process_is(processes, change->process, "git", NULL);
}

static long check(struct review *review)
{
    const struct change *change = review->change;
    const struct ruling *ruling = &review->ruling;
    bool is_lock = strcmp(ruling->git.file, ruling->git.path) != 0;

    if (change->kind == CHANGE_RENAME || change->kind == CHANGE_LINK)
        return check_and_copy(review);
    bool may_hold = is_open(change) && (!is_lock || (change->flags & O_EXCL)) &&
                    (!ruling->reason || ruling->git.role == GIT_HOOK);
    if (may_hold && is_likely_harmless(review))
        return hold(review, false);
    fail_check(review, ruling->git.reason);
    review->ruling.askable &= !is_lock;
    return refuse_or_ask(review);
}

/* git tries the mode of its settings, to learn whether the file system keeps modes. */
static bool is_only_for_git(const struct review *review)
{
    const struct git_name *name = &review->ruling.git;

    return review->change->kind == CHANGE_ATTRIBUTES && name->role != GIT_PLAIN &&
           names_judge(&review->judge->plan.names, name->path, NAME_REMOVE) &&
           !process_is(review->judge->processes, review->change->process, "git", NULL);
}

static long decide(struct review *review)
{
    struct change *change = review->change;
    struct ruling *ruling = &review->ruling;
    struct transaction *transaction = review->memo.transaction;
    struct arena *arena = &review->memo.arena;

    if (change->is_barred && (ruling->reason || ruling->checks || ruling->saves.count))
        return -EACCES;
    if (transaction && rollback_spare_hidden(review->judge, transaction, change))
        return JUDGE_DONE;
    /* A pointer among those names is checked like any other. */
    if (transaction && !ruling->git.folder &&
        rollback_is_first(arena, review->judge, transaction, change, ruling))
        *ruling = ruling->git.role == GIT_HOOK ? (struct ruling){.saves = ruling->saves}
                                               : (struct ruling){.git = ruling->git,
                                                                 .checks = ruling->checks,
                                                                 .saves = ruling->saves};
    if (ruling->reason && transaction && rollback_defer(review->judge, transaction, change, ruling))
        return JUDGE_DONE;
    if (spare_from_cleaning(review))
        return JUDGE_DONE;
    if (ruling->checks)
        return check(review);
    if (!ruling->reason && is_only_for_git(review))
        fail_check(review, ruling->git.reason);
    if (ruling->reason)
        return refuse_or_ask(review);
    for (size_t i = 0; i + 1 < ruling->saves.count; i += 2) {
        struct stat info;
        if (lstat(ruling->saves.items[i], &info) < 0 ||
            !content_save(arena, ruling->saves.items[i],
                          (struct content){ruling->saves.items[i + 1], info.st_mode & ACCESSPERMS}))
            return -errno;
    }
    long result = transaction ? rollback_record(transaction, change) : 0;
    review->memo.outer = result ? NULL : transaction_around(review->judge, change->process);
    if (review->memo.outer)
        rollback_record_inner(review->memo.outer, change);
    return result;
}

/* A nested repository's hooks may be removed but not made, so git could not have one put back. */
static void refuse_if_final(struct review *review)
{
    struct change back = *review->change;

    if (back.kind != CHANGE_REMOVE || back.target.type == S_IFDIR || review->ruling.reason ||
        !transaction_covers(review->memo.transaction, back.target.path))
        return;
    back.kind = CHANGE_MAKE;
    back.mode = back.target.type;
    struct ruling ruling = ruling_of(&review->memo.arena, &review->judge->plan, &back);
    if (ruling.reason)
        review->ruling = (struct ruling){.reason = ruling.reason,
                                         .path = ruling.path,
                                         .access = ACCESS_REMOVE,
                                         .yields = ruling.yields,
                                         .askable = ruling.askable};
}

long review_locked(struct review *review, bool applies)
{
    struct judge *judge = review->judge;
    struct change *change = review->change;
    struct memo *memo = &review->memo;

    if (held_settle(judge, change)) {
        memo->kind = MEMO_HELD;
        return JUDGE_WAIT;
    }
    if (applies)
        transaction_begin(judge, change, true);
    memo->transaction = transaction_find(judge, change);
    if (memo->transaction && rollback_is_end(memo->transaction, change)) {
        long result = rollback_end(judge, memo->transaction, change);
        memo->transaction = NULL;
        memo->kind = result > 0 ? MEMO_GIT : MEMO_LOCKED;
        if (result)
            return result > 0 ? JUDGE_WAIT : result;
    }
    review->ruling = git_cache_ruling(&judge->folders, &memo->arena, &judge->plan, change);
    if (memo->transaction)
        refuse_if_final(review);
    long verdict = decide(review);
    /* A .git that is a file is held, and judge_after does not hear of it. */
    if (verdict == JUDGE_DONE && memo->begins && change->descriptor >= 0)
        transaction_begin(judge, change, false);
    return verdict;
}

/* The errors of a mount that is read-only, or that covers the file. */
static bool is_by_mount(const struct judge *judge, const struct change *change)
{
    if (change->result != -EROFS && change->result != -EBUSY && change->result != -EACCES)
        return false;
    return change->target.path &&
           !step_is_writable(plan_step_at(&judge->plan, change->target.path)) &&
           !step_is_private(plan_step_at(&judge->plan, change->target.path)) &&
           !is_full_folder(change);
}

void review_failure(struct judge *judge, struct transaction *transaction,
                    const struct change *change)
{
    if (is_by_mount(judge, change))
        report(judge, transaction, change,
               (struct file_report){.access = ruling_access(change), .path = change->target.path});
}
