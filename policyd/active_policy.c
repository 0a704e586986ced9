#include "policyd/active_policy.h"

#include "lib/base/log.h"
#include "lib/daemon/audit/audit.h"
#include "policyd/last_good.h"
#include "policyd/scribe_link.h"

#include <string.h>

enum {
    /* For a few changes in a row, each with its moment, and yet within callers' 5 seconds. */
    SAVE_WAIT_MS = 3 * SAVING_MOMENT_MS
};

/*
 * Waits a moment for a file that is being saved. If that is not enough the reading is refused, so
 * the last good policy stays in force, and later calls do not wait again.
 */
static struct reading read_files(struct active_policy *current)
{
    for (;;) {
        struct reading next = {0};
        string_list known = {0};
        next.whole =
            policy_read_managed(&next.documents, &next.arena, POLICY_FOLDER, true, &next.fault);
        if (next.whole && policy_documents_equal(&next.documents, &current->good.documents)) {
            current->saving = (struct saving){0};
            return next;
        }
        VEC_EACH (file, &current->good.documents)
            VEC_PUSH(&next.arena, &known, file->name);
        const char *saved = saving_find(&current->saving, &next.arena, &next.documents, &known);
        if (saved)
            next.whole = saving_fail(saved, &next.fault);
        if (!saved || !saving_pause(&current->saving, SAVE_WAIT_MS))
            return next;
        arena_free(&next.arena);
    }
}

static bool are_equal(const struct reading *one, const struct reading *other)
{
    if (one->whole && other->whole)
        return policy_documents_equal(&one->documents, &other->documents);
    return one->whole == other->whole && !strcmp(one->fault.text, other->fault.text);
}

bool active_policy_refresh(struct active_policy *current)
{
    struct reading next = read_files(current);
    struct reading *last = current->refused.fault.text[0] ? &current->refused : &current->good;
    bool changed = !are_equal(&next, last);
    bool answered = true;

    if (!changed && !current->in_doubt) {
        arena_free(&next.arena);
        return false;
    }
    arena_free(&current->refused.arena);
    current->refused = (struct reading){0};
    if (next.whole && parser_reply_check(&answered, &next.documents, &next.fault)) {
        arena_free(&current->good.arena);
        current->good = next;
    } else {
        current->refused = next;
    }
    current->in_doubt = !answered;
    return changed || answered;
}

/* The parser of this release must take it too. */
static void restore(struct active_policy *current)
{
    struct reading saved = {0};

    saved.whole = last_good_read(&saved.documents, &saved.arena) &&
                  parser_reply_check(&(bool){false}, &saved.documents, &saved.fault);
    if (saved.whole)
        current->good = saved;
    else
        arena_free(&saved.arena);
}

void active_policy_settle(struct active_policy *current)
{
    struct record record = record_start(&(struct audit){.write = scribe_write}, "reload");
    const char *fault = current->refused.fault.text;

    if (!fault[0])
        last_good_save(&current->good.documents);
    else if (!current->good.whole)
        restore(current);
    record_number(&record, "ok", !fault[0]);
    record_text(&record, "error", fault);
    record_write(&record);
    if (!fault[0])
        log_line("the managed policy is in force");
    else if (current->in_doubt)
        log_line("%s; enrolled accounts can run nothing meanwhile", fault);
    else if (current->good.whole)
        log_line("%s; the last good policy stays in force", fault);
    else
        log_line("%s; enrolled accounts can run nothing until this is corrected", fault);
}

bool active_policy_is_usable(const struct active_policy *current, struct error *err)
{
    if (current->in_doubt)
        return error_set(err, "%s", current->refused.fault.text);
    return current->good.whole || error_set(err, "%s; nothing runs until an admin corrects this",
                                            current->refused.fault.text);
}

bool active_policy_ask(const struct active_policy *current, struct parser_reply *terms,
                       struct arena *arena, const struct policy_account *account,
                       const struct question *question, struct error *err)
{
    return active_policy_is_usable(current, err) &&
           parser_reply_ask(terms, arena, &current->good.documents, account,
                            question ?: &(struct question){.type = PARSER_POLICY}, err);
}
