#include "lib/history/query.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

void query_add_path(struct query *query, const char *path)
{
    map_add(&query->wanted, &query->arena, path);
    while (map_add(&query->on_the_way, &query->arena, path))
        path = path_parent(&query->arena, path);
}

void query_take_paths(struct query *query)
{
    VEC_EACH (path, &query->request.paths)
        query_add_path(query, *path);
}

bool query_covers(const struct query *query, const char *path)
{
    return !query->wanted.count || map_has_folder_of(&query->wanted, path);
}

bool query_reaches_below(const struct query *query, const char *path)
{
    return map_get(&query->on_the_way, path);
}

void query_tell(const struct query *query, struct history_item item)
{
    query->history->sink.take(query->history->sink.owner, &item);
}

bool query_is_hidden(struct query *query, const char *path)
{
    const struct history *history = query->history;

    return !step_shows_host(
        plan_step_at(history->plan, workspace_real_path(history->workspace, &query->arena, path)));
}

bool query_shows(struct query *query, const char *path)
{
    return !query->history->is_inside || !query_is_hidden(query, path);
}

void query_leave(struct query *query, const char *path, const char *reason)
{
    if (query_shows(query, path))
        query_tell(query,
                   (struct history_item){ITEM_LEFT, path[1] ? path + 1 : ".", .text = reason});
    else
        query_tell(query, (struct history_item){ITEM_WARNING, .text = "a hidden file is left out"});
}

struct timed {
    int64_t time;
    size_t index;
    const struct record *record;
};

static int by_time(const void *left, const void *right)
{
    const struct timed *one = left;
    const struct timed *other = right;

    if (one->time != other->time)
        return one->time < other->time ? -1 : 1;
    return one->index < other->index ? -1 : 1;
}

record_list query_changes(struct query *query, const part_list *parts)
{
    VEC(struct timed) all = {0};
    record_list records = {0};

    VEC_EACH (part, parts) {
        int64_t time = 0;
        VEC_EACH (record, &(*part)->records) {
            /* A part keeps its order even if the clock was set back. */
            time = record->head.time > time ? record->head.time : time;
            if (record_is_change(record))
                VEC_PUSH(&query->arena, &all, (struct timed){time, all.count, record});
        }
    }
    if (all.count)
        qsort(all.items, all.count, sizeof(*all.items), by_time);
    VEC_EACH (each, &all)
        VEC_PUSH(&query->arena, &records, each->record);
    return records;
}

/* The plan cannot say whether it would hide a file that is absent. */
const char *query_find_bar(struct query *query, const struct record *record)
{
    const struct history *history = query->history;

    if (history->is_inside && record->part->head.hiding != history->plan->history.hiding)
        return "it was kept while other files were hidden, so only sbxctl outside can reach it";
    if (history->is_inside && (record->head.is_hidden || query_is_hidden(query, record->path)))
        return "it may be hidden from commands, so only sbxctl outside can reach it";
    return NULL;
}

const char *query_find_loss(struct query *query, const struct record *record)
{
    const char *bar = query_find_bar(query, record);
    enum content_place place = record->head.content;

    if (bar)
        return bar;
    if (!S_ISREG(record->head.state.mode) || place == CONTENT_ORIGINAL || place == CONTENT_LEAVING)
        return NULL;
    return arena_printf(&query->arena, "its content was not kept, as %s",
                        content_loss(place) ?: "the same step had only just written it");
}

int query_open_content(struct query *query, const struct record *record, const char **reason)
{
    enum content_place place = record->head.content;
    struct file_state state;

    if ((*reason = query_find_loss(query, record)))
        return -1;
    if (query->open_part != record->part || query->open_place != place) {
        io_close(&query->contents);
        query->contents = openat(query->history->store->folder,
                                 content_folder(&query->arena, record->part->name, place),
                                 O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        query->open_part = record->part;
        query->open_place = place;
    }
    const struct content_name name = content_name(record->number);
    const struct spot spot = {query->contents, name.text, NULL};
    AUTO_CLOSE int file = spot_open(query->history->workspace, &spot, O_RDONLY, true);
    if (file < 0)
        *reason = errno == ENOENT || errno == EBADF
                      ? "its content is no longer in the history"
                      : arena_printf(&query->arena, "its content cannot be read: %m");
    else if (!state_read(&state, file, "") || !S_ISREG(state.mode) ||
             state.size != record->head.state.size)
        *reason = "it was being written to while it was kept, or the history is damaged";
    return *reason ? -1 : io_take(&file);
}

static int open_kept(void *query, const struct record *record)
{
    return query_open_content(query, record, &(const char *){NULL});
}

struct rewind query_model(struct query *query)
{
    return (struct rewind){&query->arena, query->history->workspace, .open_kept = open_kept,
                           .keeper = query};
}
