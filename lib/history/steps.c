#include "lib/history/steps.h"

#include "lib/base/text.h"

#include <string.h>
#include <sys/stat.h>

/* All that a step did to one path. */
struct outcome {
    const struct record *first;
    struct file_state before, after;
    bool is_sealed;
    bool is_replaced; /* else only its attributes were touched */
    bool is_adjusted; /* in a way that its state does not show */
    const char *loss;
};

static bool read_part(struct query *query, struct part *part)
{
    return journal_read(part, &query->arena, query->history->store->folder) ||
           error_set(query->err, "cannot read the history: %m");
}

static bool read_parts(struct query *query, const part_list *parts)
{
    VEC_EACH (part, parts)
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

static bool adjusts(const struct record *record)
{
    const struct file_state *before = &record->head.state;

    return record->head.kind == RECORD_BEFORE &&
           (record_attributes(record) ||
            (S_ISDIR(before->mode) && before->modified != record->after.modified));
}

static bool is_unchanged(const struct outcome *outcome)
{
    return outcome->is_sealed && !(outcome->is_adjusted && outcome->before.mode) &&
           (outcome->is_replaced ? state_is_same : state_is_like)(&outcome->before,
                                                                  &outcome->after);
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
        outcome->is_adjusted |= adjusts(record);
        if (outcome->before.mode)
            outcome->loss = outcome->loss ?: content_loss(record->head.content);
    }
    VEC_EACH (path, &outcomes.paths) {
        const struct outcome *outcome = map_get(&outcomes.by_path, *path);
        const char *name = (*path)[1] ? *path + 1 : ".";
        if (is_unchanged(outcome) || !query_shows(query, *path) ||
            !(query_covers(query, *path) ||
              (outcome->first->head.kind == RECORD_MOVE && query_reaches_below(query, *path))))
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
        if (map_get(&by_id, id))
            continue;
        VEC_PUSH(&query->arena, &steps, arena_alloc(&query->arena, sizeof(part_list)));
        map_put(&by_id, &query->arena, id, steps.items[steps.count - 1]);
    }
    VEC_EACH (part, &query->parts) {
        part_list *step = map_get(&by_id, (*part)->step);
        VEC_PUSH(&query->arena, step, *part);
    }
    return steps;
}

static void warn(struct query *query, const char *text)
{
    query_tell(query, (struct history_item){ITEM_WARNING, .text = text});
}

/* Of steps that were dropped after the first time, or were never recorded after the second. */
static void warn_of_gaps(struct query *query, int64_t dropped, int64_t missed)
{
    struct ledger ledger = store_read_ledger(query->history->store);

    if (ledger.dropped > dropped)
        warn(query, ledger.dropped < time_of_day() - ledger.keep
                        ? "some steps were dropped, as they were older than undo.keep"
                        : "some steps were dropped to stay within undo.maxSize");
    if (ledger.missed > missed)
        warn(query, "some changes are not in the history, as there was no room for them");
}

bool steps_list(struct query *query)
{
    const int64_t oldest = time_of_day() - store_read_ledger(query->history->store).keep;

    if (!read_parts(query, &query->parts))
        return false;
    step_list steps = gather(query);
    VEC_EACH (step, &steps) {
        struct history_item item = describe(query, *step);
        if (has_changes(&item))
            query_tell(query, item);
    }
    warn_of_gaps(query, oldest, oldest);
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
        if (!read_parts(query, *step))
            return false;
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
 * together with the ones that it was for. It may have been killed more than once.
 */
static bool find_unfinished(struct query *query, part_list *unfinished)
{
    struct history_request *request = &query->request;
    bool is_default = !request->step && !request->since;
    size_t first = 0; /* no undo of a step is older than that */

    while (request->step && first < query->parts.count &&
           !text_starts_with(query->parts.items[first]->step, request->step))
        first++;
    for (size_t i = query->parts.count;
         request->verb == HISTORY_UNDO && !request->since && i-- > first;) {
        struct part *part = query->parts.items[i];
        if (!read_part(query, part))
            return false;
        struct codec codec = {.arena = &query->arena, .in = part->request};
        struct history_request theirs = {0};
        if (!part->request && is_default && !unfinished->count && part->ended)
            break;
        if (!part->request)
            continue;
        history_request_transfer(&codec, &theirs);
        if (part->is_done || codec.broken)
            break;
        if (is_default && !unfinished->count &&
            (!request->paths.count || string_list_equal(&request->paths, &theirs.paths))) {
            theirs.force |= request->force;
            *request = theirs;
        } else if (!is_same_request(&theirs, request)) {
            break;
        }
        VEC_PUSH(&query->arena, unfinished, part);
    }
    return true;
}

/* A journal's mtime goes by a coarser clock than its records. */
static bool was_alive(const struct part *part, int64_t since)
{
    return part->alive >= since - NANOSECONDS;
}

static bool choose_span(struct query *query)
{
    const int64_t since = query->request.since;

    VEC_EACH (part, &query->parts) {
        if (was_alive(*part, since) && !read_part(query, *part))
            return false;
        if ((*part)->ended >= since)
            VEC_PUSH(&query->arena, &query->chosen, *part);
    }
    warn_of_gaps(query, since, since);
    query->title = "the changes since then";
    return true;
}

static bool choose_step(struct query *query, const part_list *unfinished)
{
    step_list steps = gather(query);

    if (!(query->request.step ? choose_by_id : choose_last)(query, &steps) ||
        !read_parts(query, &query->chosen))
        return false;
    query->title = query->request.step = query->chosen.items[0]->step;
    if (lacks_parts(&query->chosen))
        warn(query, "some of the step's changes are no longer in the history");
    warn_of_gaps(query, INT64_MAX, query->chosen.items[0]->began);
    VEC_EACH (part, unfinished)
        VEC_PUSH(&query->arena, &query->chosen, *part);
    return true;
}

bool steps_choose(struct query *query)
{
    part_list unfinished = {0};

    if (!find_unfinished(query, &unfinished))
        return false;
    query_take_paths(query);
    if (!(query->request.since ? choose_span(query) : choose_step(query, &unfinished)))
        return false;
    VEC_EACH (part, &query->chosen) {
        (*part)->is_chosen = true;
        if ((*part)->head.incomplete)
            warn(query,
                 arena_printf(&query->arena, "some changes of step %s are not in the history",
                              (*part)->step));
    }
    VEC_EACH (part, &query->parts)
        if (query->chosen.count && was_alive(*part, query->chosen.items[0]->began))
            VEC_PUSH(&query->arena, &query->involved, *part);
    return read_parts(query, &query->involved);
}
