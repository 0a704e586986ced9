#include "lib/history/journal.h"

#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* How long a writer whose end nobody saw may have lived on after its last sign of life. */
#define SILENCE (NANOSECONDS / 4)

const char *journal_name(struct arena *arena, const char *part)
{
    return arena_printf(arena, "%s" JOURNAL_SUFFIX, part);
}

bool journal_is_live(const struct part *part, struct arena *arena, int store)
{
    AUTO_CLOSE int journal = openat(store, journal_name(arena, part->name), O_RDONLY | O_CLOEXEC);

    return journal >= 0 && flock(journal, LOCK_SH | LOCK_NB) < 0;
}

bool journal_void(int journal, int64_t offset)
{
    return pwrite(journal, &(uint8_t){RECORD_VOID}, 1,
                  offset + (off_t)offsetof(struct record_head, kind)) == 1;
}

bool record_is_change(const struct record *record)
{
    return record->head.kind >= RECORD_BEFORE && record->head.kind <= RECORD_MOVE;
}

const char *record_attributes(const struct record *record)
{
    return record->head.kind != RECORD_MOVE && !S_ISLNK(record->head.state.mode) && record->text[0]
               ? record->text
               : NULL;
}

const char *content_folder(struct arena *arena, const char *part, enum content_place place)
{
    return arena_printf(arena, "%s%s", part,
                        place == CONTENT_ORIGINAL ? ORIGINALS_SUFFIX : LEAVINGS_SUFFIX);
}

/* ext4 scans a whole block of names twice for each new one. With long names a block has fewer. */
struct content_name content_name(uint32_t number)
{
    struct content_name name;

    snprintf(name.text, sizeof(name.text), "%048u", number);
    return name;
}

const char *content_loss(enum content_place place)
{
    switch (place) {
    case CONTENT_TOO_LARGE:
        return "it is too large for undo.maxSize";
    case CONTENT_STORE_FULL:
        return "undo.maxSize is used up";
    case CONTENT_DISK_FULL:
        return "the disk of the history is full";
    case CONTENT_UNREADABLE:
        return "it could not be copied";
    case CONTENT_EVICTED:
        return "it was dropped to stay within undo.maxSize";
    default:
        return NULL;
    }
}

/* Whether it starts with a slash, and has no empty name, "." or "..". */
static bool is_plain_path(const char *path)
{
    if (!strcmp(path, "/"))
        return true;
    do {
        size_t length = *path == '/' ? strcspn(++path, "/") : 0;
        if (length <= 2 && strspn(path, ".") >= length)
            return false;
        path += length;
    } while (*path);
    return true;
}

static bool is_sound(const struct record *record)
{
    const struct record_head *head = &record->head;

    if (head->kind < RECORD_STEP || head->kind > RECORD_INDEX || head->content >= CONTENT_EVICTED ||
        (head->kind == RECORD_STEP) != (record->number == 0))
        return false;
    if (head->kind == RECORD_COPY || head->kind == RECORD_INDEX)
        return head->subject < record->number;
    if (head->kind == RECORD_AFTER || head->kind == RECORD_REOPEN)
        return head->subject < record->number || head->subject == NO_SUBJECT;
    if (head->kind == RECORD_MOVE && !(is_plain_path(record->text) && record->text[1]))
        return false;
    /* All that can happen to the workspace's own folder is a change of its mode. */
    return !record_is_change(record) ||
           (is_plain_path(record->path) &&
            (record->path[1] || (head->kind == RECORD_BEFORE && S_ISDIR(head->state.mode))));
}

static void take(struct part *part, struct record *record)
{
    struct record_head *head = &record->head;

    if (head->kind == RECORD_STEP) {
        part->command = record->text;
        part->began = head->time;
    } else if (head->kind == RECORD_UNDO) {
        part->request = record->text;
    } else if (head->kind == RECORD_DONE) {
        part->is_done = true;
    } else if (head->kind == RECORD_COPY) {
        part->records.items[head->subject].is_copy = true;
    } else if (head->kind == RECORD_INDEX) {
        part->records.items[head->subject].index_after = head->state.inode;
    } else if (record_is_change(record)) {
        part->ended = head->time;
        record->is_sealed = head->kind == RECORD_REMOVAL;
        if (head->content == CONTENT_LEAVING && !part->has_leavings)
            head->content = CONTENT_EVICTED;
    } else if ((head->kind == RECORD_AFTER || head->kind == RECORD_REOPEN) &&
               head->subject != NO_SUBJECT) {
        part->records.items[head->subject].after = head->state;
        part->records.items[head->subject].is_sealed = head->kind == RECORD_AFTER;
        if (record->text[0])
            part->records.items[head->subject].attributes_after = record->text;
    }
}

bool journal_read(struct part *part, struct arena *arena, int store)
{
    size_t size;

    if (part->is_read)
        return true;
    const char *bytes =
        io_read_file(arena, store, journal_name(arena, part->name), SIZE_MAX / 2, &size);
    if (!bytes && errno != ENOENT)
        return false;
    part->is_read = true;
    part->command = "";
    if (!bytes || size < sizeof(part->head))
        return true;
    memcpy(&part->head, bytes, sizeof(part->head));
    for (size_t at = sizeof(part->head); size - at > sizeof(struct record_head);) {
        struct record record = {
            .part = part, .number = (uint32_t)part->records.count, .offset = (int64_t)at};
        memcpy(&record.head, bytes + at, sizeof(record.head));
        /* The writer was killed in the middle of it, and so ahead of its change. */
        if (record.head.length > size - at)
            break;
        const char *end = bytes + at + record.head.length;
        record.path = bytes + at + sizeof(record.head);
        record.text = record.path + strlen(record.path) + 1;
        if (record.text >= end || end[-1] || !is_sound(&record)) {
            part->head.incomplete = true;
            break;
        }
        take(part, &record);
        VEC_PUSH(arena, &part->records, record);
        at += record.head.length;
    }
    VEC_EACH (record, &part->records)
        if (record_is_change(record) && !record->is_sealed && !part->open_until)
            part->open_until = part->head.is_cut                     ? part->alive
                               : journal_is_live(part, arena, store) ? INT64_MAX
                                                                     : part->alive + SILENCE;
    return true;
}
