#include "lib/history/answer.h"

#include "lib/base/io.h"
#include "lib/history/compare.h"
#include "lib/history/restore.h"
#include "lib/history/steps.h"

#include <fcntl.h>
#include <sys/file.h>

/* The lock keeps out eviction and other undos. In the guard, to wait would stall every command. */
static bool run(struct query *query)
{
    const struct history *history = query->history;
    enum history_verb verb = query->request.verb;
    AUTO_CLOSE int lock = openat(history->store->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (verb == HISTORY_UNDO && flock(lock, LOCK_EX | (history->is_inside ? LOCK_NB : 0)) < 0)
        return error_set(query->err, "the history is in use; try again");
    if (!store_list_parts(history->store, &query->arena, &query->parts, 0, INT64_MAX))
        return error_set(query->err, "cannot read the history: %m");
    if (verb == HISTORY_LIST)
        return steps_list(query);
    if (!steps_choose(query))
        return false;
    if (verb == HISTORY_UNDO)
        return restore_chosen(query);
    compare_chosen(query);
    return true;
}

void history_answer(const struct history *history, const struct history_request *request)
{
    struct error err;
    struct query query = {.history = history, .request = *request, .err = &err, .contents = -1};

    if (!run(&query))
        query_tell(&query, (struct history_item){ITEM_ERROR, .text = err.text});
    /* An undo takes room without asking. This brings the store back within its limit. */
    if (request->verb == HISTORY_UNDO)
        store_claim(history->store, 0, CLAIM_JOURNAL, true);
    io_close(&query.contents);
    arena_free(&query.arena);
}
