#include "lib/history/cut.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/history/store.h"

#include <fcntl.h>
#include <poll.h>
#include <stddef.h>
#include <string.h>

/* A part that has been silent for longer is another session's, and a person may have worked since.
 */
#define LONGEST_SILENCE (30 * NANOSECONDS)

/* An undo is no process of a session, and INT64_MAX means that another session still writes it. */
static bool is_abandoned(const struct part *part)
{
    return !part->request && !part->head.is_cut && part->open_until &&
           part->open_until != INT64_MAX;
}

/* Files get their times from a clock that lags by a tick, or by more on a busy virtual machine. */
static void await_file_clock(int64_t time)
{
    struct timespec now;

    for (int tries = 0; tries < 1000 && clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0 &&
                        now.tv_sec * NANOSECONDS + now.tv_nsec <= time;
         tries++)
        poll(NULL, 0, 1);
}

static bool was_made(const struct record *move, const char *workspace, struct arena *arena)
{
    struct file_state now;

    return !state_read(&now, AT_FDCWD, path_join(arena, workspace, move->path + 1)) ||
           now.inode == move->head.state.inode;
}

/* The last rename may have been recorded and not made. Later changes would make that hard to see.
 */
static void check_last_rename(const struct store *store, const struct part *part,
                              const char *workspace, struct arena *arena)
{
    const struct record *records = part->records.items;
    size_t last = part->records.count - 1;
    size_t first = last;

    if (records[last].head.kind != RECORD_MOVE || was_made(&records[last], workspace, arena))
        return;
    if (!strcmp(records[last].text, EXCHANGE_PATH) && last > 2)
        first -= 2;
    else if (!strcmp(records[last - 1].path, EXCHANGE_PATH))
        first--;
    AUTO_CLOSE int journal =
        openat(store->folder, journal_name(arena, part->name), O_WRONLY | O_CLOEXEC);
    while (first <= last && journal_void(journal, records[first].offset))
        first++;
}

void history_mark_cut(const char *all, const char *workspace, time_t session_began)
{
    AUTO_CLOSE int folder = path_open(AT_FDCWD, all, O_PATH | O_DIRECTORY);
    const int64_t now = time_of_day();
    struct arena arena = {0};
    struct store store;
    struct error ignored; /* whoever uses the store is told */
    part_list parts = {0};
    bool has_marked = false;

    if (store_open(&store, folder, workspace, false, &ignored))
        store_list_parts(&store, &arena, &parts, session_began * NANOSECONDS, now);
    VEC_EACH (part, &parts) {
        struct arena scratch = {0};
        if ((*part)->alive > now - LONGEST_SILENCE && journal_read(*part, &scratch, store.folder) &&
            is_abandoned(*part)) {
            check_last_rename(&store, *part, workspace, &scratch);
            store_flag_part(&store, &scratch, *part, offsetof(struct journal_head, is_cut), now);
            has_marked = true;
        }
        arena_free(&scratch);
    }
    store_close(&store);
    arena_free(&arena);
    /* A person's next edit must get a later time. */
    if (has_marked)
        await_file_clock(now);
}
