/*
 * Most changes have nothing to do with a protected name or with git, and cost only the ruling's
 * string work. The rest go to judge_review.c, under the lock.
 */
#include "shell/guard/judge.h"

#include "lib/plan/transfer.h"
#include "shell/guard/events.h"
#include "shell/guard/held.h"
#include "shell/guard/judge_review.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

void judge_start(struct judge *judge, const struct process_table *processes)
{
    *judge = (struct judge){.processes = processes,
                            .rules_lock = PTHREAD_RWLOCK_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
}

void judge_encode(struct codec *codec, const struct plan *plan)
{
    struct plan copy = *plan;

    plan_transfer(codec, &copy);
}

void judge_update(struct judge *judge, struct codec *codec)
{
    struct arena *theirs = codec->arena;
    struct arena arena = {0};
    struct plan plan = {0};

    codec->arena = &arena;
    plan_transfer(codec, &plan);
    codec->arena = theirs;
    if (!codec->broken) {
        pthread_rwlock_wrlock(&judge->rules_lock);
        judge->plan = plan;
        arena_free(&judge->rules_arena);
        arena_adopt(&judge->rules_arena, &arena);
        pthread_rwlock_unlock(&judge->rules_lock);
    }
    arena_free(&arena);
}

static long review_change(struct review *review)
{
    struct judge *judge = review->judge;
    struct change *change = review->change;
    struct memo *memo = &review->memo;
    bool applies = false;

    if (!judge->plan.steps.count)
        return -EROFS;
    if (!change->target.path)
        return 0;
    const struct step *step = plan_step_at(&judge->plan, change->target.path);
    if (step_is_scratch(step))
        return 0;
    /* git is told that it has changed a hidden file, which stays as it is. */
    change->counts = step->kind != STEP_BLANK;
    if (change->kind == CHANGE_RENAME && (change->flags & RENAME_NOREPLACE) && change->target.type)
        return -EEXIST;
    bool is_due = transaction_is_due(judge, change, &applies);
    /* A link, too, must not be made while its folder is checked for becoming a git directory. */
    bool concerns_git = change->link_text || git_may_concern(change->target.path);
    bool is_spared = judge->spared[change->process % JUDGE_KNOWN_PROCESSES] == change->process;
    if (!is_due && !judge->busy && !concerns_git && !is_spared) {
        struct ruling ruling =
            git_cache_ruling(&judge->folders, &memo->arena, &judge->plan, change);
        if (!ruling.reason && !ruling.checks && !ruling.saves.count)
            return 0;
    }
    struct memo *kept = malloc(sizeof(*kept));
    if (!kept)
        return -ENOMEM;
    memo->begins = is_due && transaction_is_due(judge, change, &(bool){false});
    pthread_mutex_lock(&judge->lock);
    long verdict = review_locked(review, applies);
    bool stays_locked =
        !verdict && (memo->transaction || memo->outer || memo->begins || concerns_git);
    if (!stays_locked)
        pthread_mutex_unlock(&judge->lock);
    if (!stays_locked && verdict != JUDGE_WAIT) {
        free(kept);
        return verdict;
    }
    *kept = *memo;
    memo->arena = (struct arena){0};
    change->memo = kept;
    return verdict;
}

long judge_before(struct judge *judge, struct change *change)
{
    struct review review = {.judge = judge, .change = change};

    change->memo = NULL;
    change->counts = false;
    pthread_rwlock_rdlock(&judge->rules_lock);
    long verdict = review_change(&review);
    pthread_rwlock_unlock(&judge->rules_lock);
    arena_free(&review.memo.arena);
    return verdict;
}

static void forget(struct change *change)
{
    struct memo *memo = change->memo;

    if (memo)
        arena_free(&memo->arena);
    free(memo);
    change->memo = NULL;
}

static long propose(struct judge *judge, struct change *change, struct trap *trap)
{
    struct memo *memo = change->memo;
    struct client client = client_of(judge->processes, change->process);
    long answer = edits_propose(&memo->arena, &memo->edits, &client, memo->about, trap);

    client_close(&client);
    if (answer)
        return answer;
    if (memo->draft)
        content_save(&memo->arena, memo->draft, (struct content){0});
    trap->unrepeatable = true;
    trap_answer(trap, 0);
    return TRAP_ANSWERED;
}

long judge_wait(struct judge *judge, struct change *change, struct trap *trap)
{
    const struct memo *memo = change->memo;
    long answer = memo->kind == MEMO_HELD  ? held_wait(trap)
                  : memo->kind == MEMO_GIT ? rollback_ask(judge, change, trap)
                                           : propose(judge, change, trap);

    forget(change);
    return answer;
}

void judge_after(struct judge *judge, struct change *change)
{
    struct memo *memo = change->memo;

    if (!memo && !change->result)
        return;
    pthread_rwlock_rdlock(&judge->rules_lock);
    if (!memo)
        pthread_mutex_lock(&judge->lock);
    if (memo && memo->transaction && change->result)
        rollback_forget(memo->transaction);
    if (memo && memo->outer && change->result)
        rollback_forget(memo->outer);
    if (memo && memo->begins && !change->result)
        transaction_begin(judge, change, false);
    else
        review_failure(judge, memo ? memo->transaction : NULL, change);
    pthread_mutex_unlock(&judge->lock);
    pthread_rwlock_unlock(&judge->rules_lock);
    forget(change);
}

void judge_record(struct judge *judge, const struct change *change)
{
    if (!change->result && change->counts)
        events_change(judge->steps, change);
}

bool judge_has_deferred(struct judge *judge, pid_t process)
{
    if (!judge->busy)
        return false;
    pthread_mutex_lock(&judge->lock);
    bool has = rollback_has_deferred(judge, process);
    pthread_mutex_unlock(&judge->lock);
    return has;
}
