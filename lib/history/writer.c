#include "lib/history/writer.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/git/index.h"
#include "lib/history/attributes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stddef.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    BLOCK = 4096,
    COPY_LIMIT = 64, /* see prefers_copy */
    COPY_SIZE = 256 << 10,
    DISK_RESERVE = 256 << 20, /* or a twentieth of the disk, if that is less */
    DISK_CREDIT = 1 << 20,    /* that is kept between two looks at the disk */
};

/* To make room takes time, so after a failure it is tried again only for something much smaller. */
static bool claim(struct writer *writer, int64_t bytes, enum claim kind)
{
    int64_t *refused = &writer->refused[kind];
    bool evicts = !*refused || bytes < *refused / 2;

    if (!bytes ||
        store_claim(writer->store, bytes, writer->overdraws ? CLAIM_OVERDRAFT : kind, false))
        return true;
    if (evicts && writer->release && !writer->is_flushing)
        writer->release(writer->owner, writer);
    if (evicts && store_claim(writer->store, bytes, kind, true))
        return true;
    if (evicts)
        *refused = bytes;
    errno = EDQUOT;
    return false;
}

void writer_mark_incomplete(struct writer *writer)
{
    const uint32_t yes = 1;

    if (!writer->incomplete &&
        pwrite(writer->journal, &yes, sizeof(yes), offsetof(struct journal_head, incomplete)) < 0)
        store_note_missed(writer->store);
    writer->incomplete = true;
}

static uint32_t next_number(const struct writer *writer)
{
    return writer->count + (uint32_t)(writer->queued.count / (sizeof(struct record_head) + 2));
}

/* Writes what is queued, and then the record if there is one. */
static bool append(struct writer *writer, struct record_head *head, const char *path,
                   const char *text)
{
    struct iovec pieces[] = {{writer->queued.items, writer->queued.count},
                             {head, sizeof(*head)},
                             {(void *)path, strlen(path) + 1},
                             {(void *)text, strlen(text) + 1}};
    size_t length = head ? sizeof(*head) + pieces[2].iov_len + pieces[3].iov_len : 0;
    int64_t end = writer->size + (int64_t)(writer->queued.count + length);
    uint32_t count = next_number(writer) + (head != NULL);

    if (head) {
        head->length = (uint32_t)length;
        head->time = time_of_day();
    }
    writer->queued.count = 0;
    errno = ENOSPC; /* a short write sets none */
    if (claim(writer, roundup(end, BLOCK) - roundup(writer->size, BLOCK), CLAIM_JOURNAL) &&
        pwritev(writer->journal, pieces, head ? COUNT_OF(pieces) : 1, writer->size) ==
            end - writer->size) {
        writer->size = end;
        writer->count = count;
        return true;
    }
    int cause = errno;
    writer_mark_incomplete(writer);
    if (ftruncate(writer->journal, writer->size) == 0)
        errno = cause;
    return false;
}

bool writer_start(struct writer *writer, const char *step, const char *command,
                  struct journal_head head)
{
    writer->name = arena_printf(&writer->arena, "%016" PRIx64 "-%s", (uint64_t)time_of_day(), step);
    writer->contents[0] = writer->contents[1] = -1;
    writer->size = sizeof(head);
    writer->journal =
        !claim(writer, BLOCK, CLAIM_JOURNAL)
            ? -1
            : openat(writer->store->folder, journal_name(&writer->arena, writer->name),
                     O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (writer->journal >= 0 && flock(writer->journal, LOCK_EX) == 0 &&
        io_write_all(writer->journal, &head, sizeof(head)) &&
        append(writer, &(struct record_head){.kind = RECORD_STEP}, step, command))
        return true;
    int cause = errno;
    store_note_missed(writer->store);
    writer->incomplete = false;
    writer_finish(writer);
    errno = cause;
    return false;
}

bool writer_is_empty(const struct writer *writer)
{
    return next_number(writer) - writer->voided <= 1 && !writer->incomplete;
}

void writer_finish(struct writer *writer)
{
    const int store = writer->store->folder;

    if (writer->queued.count)
        writer_flush(writer);
    if (writer_is_empty(writer))
        unlinkat(store, journal_name(&writer->arena, writer->name), 0);
    for (int i = 0; i < 2; i++) {
        /* This removes only a folder that is empty. */
        if (writer->contents[i] >= 0)
            unlinkat(store,
                     content_folder(&writer->arena, writer->name,
                                    i ? CONTENT_ORIGINAL : CONTENT_LEAVING),
                     AT_REMOVEDIR);
        io_close(&writer->contents[i]);
    }
    io_close(&writer->journal);
    arena_free(&writer->arena);
}

bool writer_is_large(const struct writer *writer)
{
    return writer->size > writer->store->limit / 32 || writer->leavings > writer->store->limit / 8;
}

static int folder_for(struct writer *writer, enum content_place place)
{
    int *folder = &writer->contents[place == CONTENT_ORIGINAL];

    if (*folder >= 0)
        return *folder;
    const char *name = content_folder(&writer->arena, writer->name, place);
    if (claim(writer, BLOCK, CLAIM_JOURNAL) && mkdirat(writer->store->folder, name, 0700) == 0)
        *folder = openat(writer->store->folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return *folder;
}

/* Sets errno. */
static bool copy_into(int folder, const char *name, int file)
{
    AUTO_CLOSE int copy = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (copy < 0)
        return false;
    attributes_copy(copy, file);
    if (file_copy(copy, file))
        return true;
    int cause = errno;
    unlinkat(folder, name, 0);
    errno = cause;
    return false;
}

/*
 * A linked file lives on, so a watch on it gets no IN_DELETE_SELF. That matters for the few small
 * files that an editor or a generator replaces, and those are cheap to copy.
 */
static bool prefers_copy(struct writer *writer, const struct keeping *keeping)
{
    return keeping->may_link && keeping->state.size <= COPY_SIZE && writer->copies++ < COPY_LIMIT;
}

/*
 * A hard link is safe only while nothing has the file open: a writer would spoil it, and a reader
 * must see its link count fall to 0. It is made by another way to the workspace, where the path
 * might lead to another file, such as one that is hidden.
 */
static bool link_into(const struct writer *writer, int folder, const char *name, int file,
                      const struct keeping *keeping)
{
    struct file_state linked;

    if (!keeping->may_link || keeping->state.links != 1 || !file_is_unused(file) ||
        linkat(writer->workspace->beside, keeping->spot.path + 1, folder, name, 0) < 0)
        return false;
    if (state_read(&linked, folder, name) && linked.inode == keeping->state.inode &&
        linked.links == 2)
        return true;
    unlinkat(folder, name, 0);
    return false;
}

/*
 * The disk's last room is the commands'. A link takes none, but a command that removes a file may
 * count on getting its room back.
 */
static bool disk_can_spare(struct writer *writer, int64_t bytes)
{
    struct statvfs disk;

    if (bytes >= writer->disk_credit) {
        if (fstatvfs(writer->store->folder, &disk) < 0 || !disk.f_blocks)
            return true;
        int64_t spare = (int64_t)(disk.f_bavail * disk.f_frsize) -
                        (int64_t)MIN(disk.f_blocks * disk.f_frsize / 20, DISK_RESERVE);
        int64_t inodes =
            disk.f_files ? (int64_t)disk.f_favail - (int64_t)disk.f_files / 5 : INT32_MAX;
        if (bytes > spare || inodes <= 0)
            return false;
        /* Each file spends at least a block of the credit, which so bounds the inodes too. */
        writer->disk_credit = MIN(spare, bytes + MIN(DISK_CREDIT, MIN(inodes, INT32_MAX) * BLOCK));
    }
    writer->disk_credit -= MAX(bytes, BLOCK);
    return true;
}

static enum content_place keep_content(struct writer *writer, struct keeping *keeping)
{
    const enum content_place place = keeping->content;
    const struct content_name name = content_name(keeping->number);
    AUTO_CLOSE int file = spot_open(writer->workspace, &keeping->spot, O_RDONLY, true);
    struct stat info;

    if (file < 0 || fstat(file, &info) < 0)
        return CONTENT_UNREADABLE;
    int64_t bytes = roundup(info.st_blocks * S_BLKSIZE, BLOCK);
    if (bytes > store_content_limit(writer->store) && !writer->overdraws)
        return CONTENT_TOO_LARGE;
    if (!writer->overdraws && !disk_can_spare(writer, bytes))
        return CONTENT_DISK_FULL;
    /* Only the ctime proves that a command did not make it, to push out earlier sessions. */
    bool is_old = place == CONTENT_ORIGINAL && keeping->state.changed < writer->store->session;
    if (!claim(writer, bytes, is_old ? CLAIM_ORIGINAL : CLAIM_LEAVING))
        return CONTENT_STORE_FULL;
    int folder = folder_for(writer, place);
    keeping->is_linked = folder >= 0 && !prefers_copy(writer, keeping) &&
                         link_into(writer, folder, name.text, file, keeping);
    if (!keeping->is_linked && (folder < 0 || !copy_into(folder, name.text, file)))
        return errno == ENOSPC || errno == EDQUOT ? CONTENT_DISK_FULL : CONTENT_UNREADABLE;
    writer->leavings += place == CONTENT_LEAVING ? bytes : 0;
    return place;
}

static void remove_content(const struct writer *writer, uint32_t number)
{
    for (int i = 0; i < 2; i++)
        if (writer->contents[i] >= 0)
            unlinkat(writer->contents[i], content_name(number).text, 0);
}

bool writer_keep(struct writer *writer, struct keeping *keeping)
{
    keeping->number = next_number(writer);
    if (!S_ISREG(keeping->state.mode))
        keeping->content = CONTENT_IN_PLACE;
    if (keeping->content == CONTENT_ORIGINAL || keeping->content == CONTENT_LEAVING)
        keeping->content = keep_content(writer, keeping);
    struct record_head head = {.kind = (uint8_t)keeping->kind,
                               .content = (uint8_t)keeping->content,
                               .protection = keeping->protection,
                               .is_hidden = keeping->is_hidden,
                               .state = keeping->state};
    keeping->offset = writer->size + (int64_t)writer->queued.count;
    if (append(writer, &head, keeping->spot.path ?: "", keeping->text ?: ""))
        return !content_loss(keeping->content);
    keeping->content = errno == EDQUOT ? CONTENT_STORE_FULL : CONTENT_DISK_FULL;
    remove_content(writer, keeping->number);
    keeping->number = NO_SUBJECT;
    keeping->is_linked = false;
    return false;
}

/* Other records may have followed it, so it stays where it is. */
void writer_take_back(struct writer *writer, const struct keeping *keeping)
{
    int cause = errno;

    if (keeping->number != NO_SUBJECT && journal_void(writer->journal, keeping->offset)) {
        remove_content(writer, keeping->number);
        writer->voided++;
    }
    errno = cause;
}

void writer_detach(struct writer *writer, const struct keeping *keeping)
{
    const struct content_name name = content_name(keeping->number);
    const struct spot kept = {folder_for(writer, keeping->content), name.text, NULL};
    AUTO_CLOSE int file = spot_open(writer->workspace, &kept, O_RDONLY, true);

    remove_content(writer, keeping->number);
    if (!copy_into(kept.folder, kept.name, file))
        writer_mark_incomplete(writer);
}

/* A folder's ctime moves with its entries, and a file's with its other names, so neither tells. */
void writer_note_attributes(struct writer *writer, const struct keeping *keeping)
{
    struct record_head head = {.kind = RECORD_AFTER, .subject = keeping->number};
    const struct spot *spot = &keeping->spot;
    struct arena arena = {0};

    if (keeping->kind != RECORD_BEFORE || !keeping->text || keeping->number == NO_SUBJECT ||
        !state_read(&head.state, spot->folder, spot->name) ||
        !(S_ISDIR(head.state.mode) || head.state.links > 1))
        return;
    append(writer, &head, "", attributes_read(&arena, spot, head.state.mode) ?: "");
    arena_free(&arena);
}

void writer_note_index(struct writer *writer, const struct keeping *keeping)
{
    const struct spot *spot = &keeping->spot;

    if (keeping->number == NO_SUBJECT || strcmp(path_name(spot->path), "index") != 0 ||
        !strstr(spot->path, ".git/"))
        return;
    AUTO_CLOSE int file = spot_open(writer->workspace, spot, O_RDONLY, false);
    const struct file_state digest = {.inode = git_index_digest(file)};
    if (digest.inode)
        writer_queue(writer, RECORD_INDEX, keeping->number, &digest);
}

void writer_reopen(struct writer *writer, uint32_t number, const struct file_state *state)
{
    writer_queue(writer, RECORD_REOPEN, number, state);
    append(writer, NULL, "", "");
}

void writer_queue(struct writer *writer, enum record_kind kind, uint32_t subject,
                  const struct file_state *state)
{
    const struct record_head head = {
        .length = sizeof(head) + 2, .subject = subject, .kind = (uint8_t)kind, .state = *state};
    char bytes[sizeof(head) + 2] = "";

    memcpy(bytes, &head, sizeof(head));
    for (size_t i = 0; i < sizeof(bytes); i++)
        VEC_PUSH(&writer->arena, &writer->queued, bytes[i]);
}

void writer_flush(struct writer *writer)
{
    writer->is_flushing = true;
    if (writer->queued.count)
        append(writer, NULL, "", "");
    else
        futimens(writer->journal, NULL);
    writer->is_flushing = false;
}
