#include "shell/guard/backup_parts.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/wire/init.h"
#include "shell/guard/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

enum {
    /* In milliseconds. */
    FIRST_LOOK = 2,
    LAST_LOOK = 100, /* well within SILENCE in journal.c */
    QUIET = 1000,    /* ends a part */
    LONGEST_PART = 60 * 1000,
    OPEN_FILE_GRACE = 10, /* for which a call that has ended waits for a file to be closed */
    JUDGE_GRACE = 500,    /* and for the judge to save one */
    EXPIRY_INTERVAL = 3600 * 1000,

    NOTE_LIMIT = 3,
    POLL_LIMIT = 64,
    FIRST_SLOTS = 1 << 9,
    SLOT_LIMIT = 1 << 20,
    STEP_SLOTS = 1 << 10,
};

/* Two caches of bounded size, which forget older entries when they are full. */
struct memory {
    uint64_t *hashes; /* of contents, and of survivors; 0 in a free slot */
    size_t slots;
    size_t used;
    struct {
        uint64_t hash;
        uint64_t parts;
    } steps[STEP_SLOTS];
};

static uint64_t hash_state(const struct file_state *state)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t mixed = (state->inode * odd + (uint64_t)state->size) * odd + (uint64_t)state->modified;

    return (mixed * odd) | 1;
}

/* The one that has the hash, or the free one where it would go. */
static uint64_t *find_slot(const struct memory *memory, uint64_t hash)
{
    uint64_t *slot = &memory->hashes[(hash >> 40) % memory->slots];

    while (*slot && *slot != hash)
        slot = slot + 1 < memory->hashes + memory->slots ? slot + 1 : memory->hashes;
    return slot;
}

static bool grow(struct memory *memory)
{
    uint64_t *old = memory->hashes;
    size_t count = memory->slots;
    size_t slots = count ? 2 * count : FIRST_SLOTS;
    uint64_t *hashes = slots <= SLOT_LIMIT ? calloc(slots, sizeof(*hashes)) : NULL;

    if (!hashes)
        return false;
    memory->hashes = hashes;
    memory->slots = slots;
    for (size_t i = 0; i < count; i++)
        if (old[i])
            *find_slot(memory, old[i]) = old[i];
    free(old);
    return true;
}

static void remember(struct memory *memory, uint64_t hash)
{
    if (memory->used >= memory->slots / 2 && !grow(memory)) {
        if (!memory->slots)
            return;
        memset(memory->hashes, 0, memory->slots * sizeof(*memory->hashes));
        memory->used = 0;
    }
    uint64_t *slot = find_slot(memory, hash);
    memory->used += !*slot;
    *slot = hash;
}

static bool recalls(const struct memory *memory, uint64_t hash)
{
    return memory && memory->slots && *find_slot(memory, hash);
}

bool parts_have_written(const struct backup *backup, const struct file_state *state)
{
    return recalls(backup->memory, hash_state(state));
}

static uint64_t hash_identity(const struct file_state *state)
{
    return hash_state(
        &(struct file_state){.inode = state->inode, .size = -1, .modified = state->born});
}

void parts_note_survivor(const struct backup *backup, const struct file_state *state)
{
    remember(backup->memory, hash_identity(state));
}

bool parts_is_survivor(const struct backup *backup, const struct file_state *state)
{
    return recalls(backup->memory, hash_identity(state));
}

bool parts_is_busy(const struct backup *backup, const char *path)
{
    for (const struct busy_name *name = LIST_FIRST(&backup->busy); name;
         name = LIST_NEXT(name, link))
        if (path_within(path, name->path) || path_within(name->path, path))
            return true;
    return false;
}

static uint64_t *parts_of_step(const struct backup *backup, const char *id)
{
    uint64_t hash = path_hash(id);
    __auto_type slot = &backup->memory->steps[hash % STEP_SLOTS];

    if (slot->hash != hash)
        slot->parts = 0;
    slot->hash = hash;
    return &slot->parts;
}

bool tracked_is_replaced(const struct tracked *file, const struct file_state *now)
{
    return !file->lingers && file->after.mode && !state_is_of_file(&file->after, now);
}

/* A person's file must not be sealed as the command's. An undo then sees that it differs. */
void parts_seal(struct backup *backup, struct tracked *file, const struct file_state *state)
{
    if (!file->is_pending || !tracked_is_replaced(file, state))
        file->after = *state;
    writer_queue(&file->part->writer, RECORD_AFTER, file->number, &file->after);
    file->is_pending = file->lingers = false;
    if (file->is_written)
        remember(backup->memory, hash_state(&file->after));
}

/* Seals the file if it is closed. Where that cannot be told, it goes by time. */
static void look(struct backup *backup, struct tracked *file, long now, struct arena *arena)
{
    struct file_state state;

    file->look_at = now + MIN(MAX((now - file->since) / 4, FIRST_LOOK), LAST_LOOK);
    if ((file->lingers && (backup->judge->busy || backup->waiting)) ||
        parts_is_busy(backup, file->path))
        return;
    AUTO_CLOSE int fd =
        path_open(backup->workspace.root, file->path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    enum writers writers = fd < 0 && errno == ENOENT ? WRITERS_NONE : file_find_writers(fd);
    if (writers == WRITERS_SOME && file->is_shared)
        writers = WRITERS_UNKNOWN;
    struct spot spot = fd < 0 ? workspace_find(&backup->workspace, arena, file->path)
                              : (struct spot){io_take(&fd), "", NULL};
    AUTO_CLOSE int opened = spot.folder;
    bool is_closed = writers == WRITERS_UNKNOWN
                         ? file->part->call_ended || now - file->since >= QUIET
                         : writers == WRITERS_NONE;
    if (!state_read(&state, spot.folder, spot.name)) {
        file->is_pending = !is_closed;
    } else if (is_closed || tracked_is_replaced(file, &state)) {
        parts_seal(backup, file, &state);
    } else if (!file->is_noted && !file->lingers) {
        writer_queue(&file->part->writer, RECORD_REOPEN, file->number, &state);
        file->is_noted = true;
    }
}

static void finish(struct backup *backup, struct open_part *part)
{
    uint64_t *count = parts_of_step(backup, part->step);

    /* An empty one is removed, and must not be missed. */
    if (writer_is_empty(&part->writer) && *count)
        --*count;
    writer_finish(&part->writer);
    client_close(&part->client);
    LIST_REMOVE(part, link);
    free(part);
}

/* Returns when it is next due. */
static long tend(struct backup *backup, struct open_part *part, long now, bool at_once)
{
    struct arena arena = {0};
    long due = now + LAST_LOOK;
    bool is_awaited = at_once || (part->call_ended && part->client.socket >= 0);
    long grace = 0;
    size_t left = 0;

    VEC_EACH (each, &part->pending) {
        struct tracked *file = *each;
        if (file->is_pending && (is_awaited || file->look_at <= now))
            look(backup, file, now, &arena);
        file->is_listed = file->is_pending;
        if (!file->is_pending)
            continue;
        part->pending.items[left++] = file;
        due = MIN(due, file->look_at);
        grace = MAX(grace, file->lingers ? JUDGE_GRACE : OPEN_FILE_GRACE);
    }
    part->pending.count = left;
    arena_free(&arena);
    if (left || part->writer.queued.count)
        writer_flush(&part->writer);
    part->is_retired |= at_once || part->call_ended || now - part->last >= QUIET;
    if (part->call_ended && now - part->call_ended >= grace)
        client_close(&part->client);
    else if (part->call_ended)
        due = now + FIRST_LOOK;
    if (part->is_retired && !left && !part->busy)
        finish(backup, part);
    return due;
}

static bool has_ended(const struct open_part *part)
{
    return poll(&(struct pollfd){part->client.monitor, POLLIN, 0}, 1, 0) == 1;
}

/* Returns the time to wait, for poll. */
static int tend_all(struct backup *backup, bool asks_monitors, bool at_once)
{
    long now = clock_now();
    long due = LONG_MAX;

    for (struct open_part *part = LIST_FIRST(&backup->parts), *next; part; part = next) {
        next = LIST_NEXT(part, link);
        if (asks_monitors && !part->call_ended && has_ended(part)) {
            part->call_ended = now;
            /* A thread that has yet to close a file that it gave out would pass for a writer. */
            if (part->pending.count)
                thread_await_holders(backup->handovers);
        }
        long its = tend(backup, part, now, at_once);
        due = MIN(due, its);
    }
    return LIST_EMPTY(&backup->parts) ? -1 : (int)(due - now);
}

bool parts_settle(struct backup *backup)
{
    return tend_all(backup, true, true) < 0;
}

static void *run(void *data)
{
    struct backup *backup = data;
    long expire_at = 0;

    for (int ready = 0;;) {
        struct pollfd events[POLL_LIMIT] = {{backup->wake, POLLIN, 0}};
        nfds_t count = 1;
        struct open_part *part;
        eventfd_t ignored;

        pthread_mutex_lock(&backup->lock);
        int timeout = tend_all(backup, ready != 0, false);
        backup->is_hurried = timeout >= 0 && timeout <= FIRST_LOOK;
        LIST_FOREACH(part, &backup->parts, link)
        if (!part->call_ended && count < POLL_LIMIT)
            events[count++] = (struct pollfd){part->client.monitor, POLLIN, 0};
        AUTO_CLOSE int all =
            timeout < 0 && clock_now() >= expire_at ? fcntl(backup->all, F_DUPFD_CLOEXEC, 0) : -1;
        pthread_mutex_unlock(&backup->lock);
        if (all >= 0) {
            store_expire_all(all);
            expire_at = clock_now() + EXPIRY_INTERVAL;
        }
        io_close(&all);
        ready = poll(events, count, timeout) + (count == POLL_LIMIT);
        /* The change that woke us is still being made, and more are likely to follow. */
        if (events[0].revents && eventfd_read(backup->wake, &ignored) == 0 && ready == 1)
            ready = poll(events + 1, count - 1, FIRST_LOOK);
    }
    return NULL;
}

static void wake(struct backup *backup)
{
    if (!backup->is_hurried)
        eventfd_write(backup->wake, 1);
    backup->is_hurried = true;
}

void parts_watch(struct backup *backup, struct tracked *file)
{
    struct open_part *part = file->part;

    file->is_pending = true;
    file->since = file->look_at = part->last;
    if (!file->is_listed)
        VEC_PUSH(&part->writer.arena, &part->pending, file);
    file->is_listed = true;
    wake(backup);
}

struct tracked *part_track(struct open_part *part, struct tracked file)
{
    struct arena *arena = &part->writer.arena;
    struct tracked *kept = arena_alloc(arena, sizeof(*kept));

    *kept = file;
    kept->part = part;
    kept->path = arena_strdup(arena, file.path);
    map_put(&part->files, arena, kept->path, kept);
    return kept;
}

struct tracked *part_find_file(const struct open_part *part, const char *path)
{
    struct tracked *file = map_get(&part->files, path);

    return file && !strcmp(file->path, path) ? file : NULL;
}

struct tracked *parts_find_pending(const struct backup *backup, const char *path)
{
    const struct open_part *part;

    LIST_FOREACH(part, &backup->parts, link)
    {
        struct tracked *file = part->pending.count ? part_find_file(part, path) : NULL;
        if (file && file->is_pending)
            return file;
    }
    return NULL;
}

void parts_follow_move(struct backup *backup, const char *from, const char *to)
{
    struct open_part *part;

    LIST_FOREACH(part, &backup->parts, link)
    VEC_EACH (each, &part->pending) {
        struct tracked *file = *each;
        if (!file->is_pending || !path_within(file->path, from))
            continue;
        file->path = arena_printf(&part->writer.arena, "%s%s", to, file->path + strlen(from));
        map_put(&part->files, &part->writer.arena, file->path, file);
    }
}

void part_note(struct open_part *part, const char *path, enum content_place loss)
{
    if (part->notes < NOTE_LIMIT)
        message_post(part->client.socket, INIT_NOTICE,
                     arena_printf(&part->writer.arena, "the change to %s cannot be undone, as %s",
                                  path + 1, content_loss(loss)));
    else if (part->notes == NOTE_LIMIT)
        message_post(part->client.socket, INIT_NOTICE,
                     "more changes cannot be undone; sbxctl history lists them");
    part->notes += part->notes <= NOTE_LIMIT;
}

bool parts_open_store(struct backup *backup, struct error *err)
{
    struct file_state state;

    if (backup->all < 0 || backup->workspace.root < 0)
        return error_set(err, "~/" PLAN_HISTORY " cannot be made or opened");
    /* To remove the store is how a person clears it. */
    if (backup->store.folder >= 0 && LIST_EMPTY(&backup->parts) &&
        state_read(&state, backup->store.ledger, "") && !state.links)
        store_close(&backup->store);
    return backup->store.folder >= 0 ||
           store_open(&backup->store, backup->all, backup->workspace.path, true, err);
}

static bool start_thread(struct backup *backup, struct error *err)
{
    pthread_t thread;

    if (backup->wake >= 0)
        return true;
    backup->memory = backup->memory ?: calloc(1, sizeof(*backup->memory));
    backup->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (backup->memory && backup->wake >= 0 && thread_start(&thread, run, backup))
        return true;
    io_close(&backup->wake);
    return error_set(err, "the guard cannot start a thread: %m");
}

/* One with files to seal may be in use by the change that is being kept. */
static void release(void *owner, const struct writer *but)
{
    struct backup *backup = owner;

    for (struct open_part *part = LIST_FIRST(&backup->parts), *next; part; part = next) {
        next = LIST_NEXT(part, link);
        if (&part->writer != but && !part->busy && !part->pending.count &&
            !part->writer.queued.count)
            finish(backup, part);
    }
}

static bool begin(struct backup *backup, struct open_part *part, const struct step_name *step,
                  struct error *err)
{
    if (!parts_open_store(backup, err) || !start_thread(backup, err))
        return false;
    uint64_t *count = parts_of_step(backup, step->id);
    part->writer = (struct writer){.store = &backup->store,
                                   .workspace = &backup->workspace,
                                   .release = release,
                                   .owner = backup};
    if (!writer_start(&part->writer, step->id, step->text,
                      (struct journal_head){.earlier = *count, .hiding = backup->terms.hiding}))
        return error_set(err, "%s",
                         errno == EDQUOT ? content_loss(CONTENT_STORE_FULL) : strerror(errno));
    ++*count;
    return true;
}

static void tell_unrecorded(struct backup *backup, const struct client *client, const char *step,
                            const struct error *cause)
{
    struct error note;

    if (!strcmp(backup->unrecorded, step))
        return;
    stpcpy(backup->unrecorded, step);
    error_format(&note, ERROR_FAULT, "this command's changes cannot be undone: %s", cause->text);
    message_post(client->socket, INIT_NOTICE, note.text);
}

struct open_part *parts_find(struct backup *backup, const struct step_name *step, pid_t process)
{
    long now = clock_now();
    struct open_part *part;
    struct error err = {.text = "the guard is out of memory"};

    int open = 0;

    LIST_FOREACH(part, &backup->parts, link)
    {
        open++;
        if (part->is_retired || strcmp(part->step, step->id) != 0)
            continue;
        part->is_retired = now - part->began >= LONGEST_PART || writer_is_large(&part->writer);
        part->last = now;
        if (!part->is_retired)
            return part;
    }
    /* A harness may start steps faster than their parts fall quiet. */
    tend_all(backup, false, false);
    if (open >= POLL_LIMIT / 2)
        release(backup, NULL);
    struct client client = client_of(backup->judge->processes, process);
    part = calloc(1, sizeof(*part));
    if (!part || !begin(backup, part, step, &err)) {
        tell_unrecorded(backup, &client, step->id, &err);
        client_close(&client);
        free(part);
        return NULL;
    }
    client_hold(&client);
    part->client = client;
    part->began = part->last = now;
    stpcpy(part->step, step->id);
    LIST_INSERT_HEAD(&backup->parts, part, link);
    wake(backup);
    return part;
}
