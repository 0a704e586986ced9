#include "lib/history/cut.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/history/store.h"

#include <fcntl.h>
#include <poll.h>
#include <stddef.h>

enum {
    TICK_MS = 10 /* the longest of the clock that files go by */
};

/* An undo is no process of a session, and INT64_MAX means that another session still writes it. */
static bool is_abandoned(const struct part *part)
{
    return !part->request && !part->head.is_cut && part->open_until &&
           part->open_until != INT64_MAX;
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
        if (journal_read(*part, &scratch, store.folder) && is_abandoned(*part)) {
            store_flag_part(&store, &scratch, *part, offsetof(struct journal_head, is_cut), now);
            has_marked = true;
        }
        arena_free(&scratch);
    }
    store_close(&store);
    arena_free(&arena);
    /* A person's next edit must get a later time. */
    if (has_marked)
        poll(NULL, 0, TICK_MS);
}
