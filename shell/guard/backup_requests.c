#include "shell/guard/backup_requests.h"

#include "lib/history/answer.h"
#include "lib/wire/blob.h"
#include "shell/guard/backup_parts.h"

#include <errno.h>
#include <string.h>

struct answer {
    struct codec codec;
    bool is_cut;
};

static void take(void *owner, const struct history_item *item)
{
    struct answer *answer = owner;
    struct history_item copy = *item;

    if (item->kind == ITEM_PROGRESS || answer->is_cut)
        return;
    answer->is_cut = answer->codec.out.count > HISTORY_ANSWER_LIMIT / 2;
    if (answer->is_cut)
        copy = (struct history_item){ITEM_ERROR, .text = "the answer is too long; name some paths"};
    history_item_transfer(&answer->codec, &copy);
}

static bool prepare(struct file_call *call, struct error *err)
{
    struct backup *backup = &call->files->backup;

    /* Else a program could get round the sandbox that it has put itself in. */
    if (nested_binds(&call->files->nested, call->trap))
        return error_set(err, "the history is closed to a program with Landlock rules of its own");
    if (!backup->is_on)
        return error_set(err,
                         "no history is kept, as undo.enabled is off or there is no workspace");
    if (!parts_open_store(backup, err))
        return false;
    parts_settle(backup);
    store_expire_all(backup->all);
    return true;
}

/* No command can change a file meanwhile, so what the rules have allowed stays so. */
static void serve(struct file_call *call, const struct history_request *request,
                  struct history_sink sink)
{
    struct backup *backup = &call->files->backup;
    struct judge *judge = backup->judge;
    struct error err;

    call_lock(call, true);
    pthread_mutex_lock(&backup->lock);
    if (prepare(call, &err)) {
        pthread_rwlock_rdlock(&judge->rules_lock);
        struct plan plan = judge->plan;
        plan.history = backup->terms;
        history_answer(&(struct history){&backup->store, &backup->workspace, &plan, true, sink},
                       request);
        pthread_rwlock_unlock(&judge->rules_lock);
    } else {
        sink.take(sink.owner, &(struct history_item){ITEM_ERROR, .text = err.text});
    }
    pthread_mutex_unlock(&backup->lock);
    call_unlock(call);
}

long answer_history(struct file_call *call)
{
    size_t size = call->values[2];
    struct history_request request = {0};
    struct answer answer = {.codec.arena = &call->arena};

    if (size > HISTORY_REQUEST_LIMIT)
        return -E2BIG;
    char *text = arena_alloc(&call->arena, size + 1);
    struct codec codec = {.arena = &call->arena, .in = text};
    int result = trap_read(call->trap, text, call->values[1], size);
    if (result)
        return result;
    history_request_transfer(&codec, &request);
    if (codec.broken || !trap_is_current(call->trap))
        return -EBADMSG;
    call->trap->unrepeatable = true;
    serve(call, &request, (struct history_sink){take, &answer});
    const char *items = codec_finish(&answer.codec);
    int blob = blob_make(items, strlen(items));
    return blob < 0 ? -errno : trap_give(call->trap, blob, true, false);
}
