#include "lib/history/steps.h"

#include <string.h>

/* All that a step did to one path. */
struct outcome {
    const struct record *first;
    struct file_state before, after;
    bool is_sealed;
    bool is_replaced; /* else only its attributes were touched */
    const char *loss;
};

static bool read_part(struct query *query, struct part *part)
{
    return journal_read(part, &query->arena, query->history->store->folder) ||
           error_set(query->err, "cannot read the history: %m");
}

static bool read_all(struct query *query)
{
    VEC_EACH (part, &query->parts)
        if (!read_part(query, *part))
            return false;
    return true;
}

struct outcomes {
    struct map by_path;
    string_list paths;
};

static struct outcome *outcome_at(struct query *query, struct outcomes *outcomes, const char *path,
                                  const struct record *record, struct file_state before)
{
    struct outcome *outcome = map_get(&outcomes->by_path, path);

    if (!outcome) {
        outcome = arena_alloc(&query->arena, sizeof(*outcome));
        *outcome = (struct outcome){.first = record, .before = before};
        map_put(&outcomes->by_path, &query->arena, path, outcome);
        VEC_PUSH(&query->arena, &outcomes->paths, path);
    }
    outcome->after = (struct file_state){0};
    outcome->is_sealed = true;
    return outcome;
}

/* A step that ran for long may have lost some to eviction. */
static bool lacks_parts(const part_list *step)
{
    return step->items[step->count - 1]->head.earlier >= step->count;
}

static struct history_item describe(struct query *query, const part_list *parts)
{
    struct history_item item = {ITEM_STEP, parts->items[0]->step, parts->items[0]->command,
                                .time = parts->items[0]->began,
                                .is_incomplete = lacks_parts(parts)};
    record_list records = query_changes(query, parts);
    struct outcomes outcomes = {0};

    VEC_EACH (part, parts)
        item.is_incomplete |= (*part)->head.incomplete || ((*part)->request && !(*part)->is_done);
    VEC_EACH (each, &records) {
        const struct record *record = *each;
        bool moves = record->head.kind == RECORD_MOVE;
        if (moves)
            outcome_at(query, &outcomes, record->text, record, record->head.state);
        struct outcome *outcome = outcome_at(query, &outcomes, record->path, record,
                                             moves ? (struct file_state){0} : record->head.state);
        outcome->after = record->after;
        outcome->is_sealed = record->is_sealed;
        outcome->is_replaced |=
            record->head.kind != RECORD_BEFORE || record->head.content != CONTENT_IN_PLACE;
        if (outcome->before.mode)
            outcome->loss = outcome->loss ?: content_loss(record->head.content);
    }
    VEC_EACH (path, &outcomes.paths) {
        const struct outcome *outcome = map_get(&outcomes.by_path, *path);
        const char *name = (*path)[1] ? *path + 1 : ".";
        if ((outcome->is_sealed && (outcome->is_replaced ? state_is_same : state_is_like)(
                                       &outcome->before, &outcome->after)) ||
            !query_shows(query, *path) ||
            !(history_request_covers(&query->request, *path) ||
              (outcome->first->head.kind == RECORD_MOVE &&
               history_request_reaches_below(&query->request, *path))))
            continue;
        string_list *list = !outcome->before.mode                        ? &item.created
                            : outcome->is_sealed && !outcome->after.mode ? &item.removed
                                                                         : &item.changed;
        VEC_PUSH(&query->arena, list, name);
        if (outcome->loss) {
            VEC_PUSH(&query->arena, &item.lost, name);
            VEC_PUSH(&query->arena, &item.lost, outcome->loss);
        }
    }
    return item;
}

static bool has_changes(const struct history_item *item)
{
    return item->created.count || item->changed.count || item->removed.count || item->is_incomplete;
}

typedef VEC(part_list *) step_list;

/* The step that was last at work comes first. */
static step_list gather(struct query *query)
{
    struct map by_id = {0};
    step_list steps = {0};

    for (size_t i = query->parts.count; i--;) {
        const char *id = query->parts.items[i]->step;
        if (!id[0] || map_get(&by_id, id))
            continue;
        VEC_PUSH(&query->arena, &steps, arena_alloc(&query->arena, sizeof(part_list)));
        map_put(&by_id, &query->arena, id, steps.items[steps.count - 1]);
    }
    VEC_EACH (part, &query->parts) {
        part_list *step = map_get(&by_id, (*part)->step);
        if (step)
            VEC_PUSH(&query->arena, step, *part);
    }
    return steps;
}

static void warn(struct query *query, const char *text)
{
    query_tell(query, (struct history_item){ITEM_WARNING, .text = text});
}

static void warn_of_gaps(struct query *query, int64_t since)
{
    struct ledger ledger = store_read_ledger(query->history->store);

    if (ledger.dropped > since)
        warn(query, "some steps were dropped to stay within undo.maxSize");
    if (ledger.missed > since)
        warn(query, "some changes are not in the history, as there was no room for them");
}

bool steps_list(struct query *query)
{
    if (!read_all(query))
        return false;
    step_list steps = gather(query);
    VEC_EACH (step, &steps) {
        struct history_item item = describe(query, *step);
        if (has_changes(&item))
            query_tell(query, item);
    }
    warn_of_gaps(query, time_of_day() - store_read_ledger(query->history->store).keep);
    return true;
}

static bool choose_by_id(struct query *query, const step_list *steps)
{
    const char *id = query->request.step;

    VEC_EACH (step, steps) {
        if (strncmp((*step)->items[0]->step, id, strlen(id)) != 0)
            continue;
        if (query->chosen.count)
            return error_set(query->err, "the ids of several steps begin with %s", id);
        query->chosen = **step;
    }
    return query->chosen.count ||
           error_set(query->err, "the history has no step %s; see sbxctl history", id);
}

static bool choose_last(struct query *query, const step_list *steps)
{
    VEC_EACH (step, steps) {
        struct history_item item = describe(query, *step);
        if (has_changes(&item)) {
            query->chosen = **step;
            return true;
        }
    }
    return error_set(query->err, "no step in the history has changed %s",
                     query->request.paths.count ? "those paths" : "a file");
}

static bool is_same_request(const struct history_request *one, const struct history_request *other)
{
    return one->step && other->step && !strncmp(one->step, other->step, strlen(other->step)) &&
           string_list_equal(&one->paths, &other->paths);
}

/*
 * An undo that was killed has left records like any step. To finish it is to take those back
 * together with the ones that it was for. Returns its parts: it may have been killed more than
 * once.
 */
static part_list find_unfinished(struct query *query)
{
    struct history_request *request = &query->request;
    bool is_default = !request->step && !request->since;
    part_list unfinished = {0};

    for (size_t i = query->parts.count; request->verb == HISTORY_UNDO && !request->since && i--;) {
        struct part *part = query->parts.items[i];
        struct codec codec = {.arena = &query->arena, .in = part->request};
        struct history_request theirs = {0};
        if (!part->request && is_default && !unfinished.count && part->ended)
            break;
        if (!part->request)
            continue;
        history_request_transfer(&codec, &theirs);
        if (part->is_done || codec.broken)
            break;
        if (is_default && !unfinished.count &&
            (!request->paths.count || string_list_equal(&request->paths, &theirs.paths))) {
            theirs.force |= request->force;
            *request = theirs;
        } else if (!is_same_request(&theirs, request)) {
            break;
        }
        VEC_PUSH(&query->arena, &unfinished, part);
    }
    return unfinished;
}

bool steps_choose(struct query *query)
{
    struct history_request *request = &query->request;

    if (!read_all(query))
        return false;
    step_list steps = gather(query);
    part_list unfinished = find_unfinished(query);
    if (request->since) {
        VEC_EACH (part, &query->parts)
            if ((*part)->ended >= request->since)
                VEC_PUSH(&query->arena, &query->chosen, *part);
        warn_of_gaps(query, request->since);
        query->title = "the changes since then";
    } else if (request->step ? choose_by_id(query, &steps) : choose_last(query, &steps)) {
        request->step = query->chosen.items[0]->step;
        query->title = request->step;
        if (lacks_parts(&query->chosen))
            warn(query, "some of the step's changes are no longer in the history");
        VEC_EACH (part, &unfinished)
            VEC_PUSH(&query->arena, &query->chosen, *part);
    } else {
        return false;
    }
    VEC_EACH (part, &query->chosen)
        if ((*part)->head.incomplete)
            warn(query, arena_printf(&query->arena, "some changes of step %s could not be recorded",
                                     (*part)->step));
    VEC_EACH (part, &query->parts)
        if (query->chosen.count && (*part)->alive >= query->chosen.items[0]->began - NANOSECONDS)
            VEC_PUSH(&query->arena, &query->involved, *part);
    return true;
}
