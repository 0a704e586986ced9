#include "lib/daemon/audit_file.h"

#include "lib/base/io.h"
#include "lib/daemon/places.h"

#include <bsd/libutil.h>
#include <errno.h>
#include <fcntl.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    FILE_LIMIT = 16 << 20,
    DAYS_KEPT = 30, /* in any number */
    STANDALONE_DAYS_KEPT = 7,
};

const char *audit_file_path(struct arena *arena, const char *folder, int age)
{
    return arena_printf(arena, "%s/" AUDIT_NAME "%s%.0d", folder ?: AUDIT_FOLDER, age ? "." : "",
                        age);
}

/* Root's is not in the log's folder, where any reader could lock it. */
const char *audit_head_path(struct arena *arena, const char *folder)
{
    return arena_printf(arena, "%s/audit-head", folder ?: STATE_FOLDER);
}

const char *audit_format(json_object *json)
{
    return json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE);
}

size_t audit_fitting_length(const char *text, size_t limit)
{
    size_t length = strnlen(text, limit);

    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

/* Within a text the quotes would be escaped, so this finds only the field. */
int64_t audit_line_seq(const char *line, size_t length)
{
    static const char name[] = ",\"seq\":";
    const char *field =
        length && line[length - 1] == '}' ? memmem(line, length, name, strlen(name)) : NULL;

    return field ? strtol(field + strlen(name), NULL, 10) : 0;
}

/* After a crash, or without the head's file, the log may be ahead of the head. */
static void catch_up(struct audit_file *file, int fd, size_t size)
{
    char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

    if (bytes == MAP_FAILED)
        return;
    const char *end = memrchr(bytes, '\n', size) ?: bytes;
    const char *before = memrchr(bytes, '\n', (size_t)(end - bytes));
    const char *line = before ? before + 1 : bytes;
    int64_t seq = audit_line_seq(line, (size_t)(end - line));
    if (seq > file->head.seq) {
        file->head.seq = seq;
        SHA256Data((const uint8_t *)line, (size_t)(end - line), file->head.hash);
    }
    file->torn = bytes[size - 1] != '\n';
    munmap(bytes, size);
}

/* A file goes only when it is old, so that nothing that an account writes can push it out. */
static void rotate(struct arena *arena, const char *folder)
{
    time_t expiry = time(NULL) - (folder ? STANDALONE_DAYS_KEPT : DAYS_KEPT) * 24L * 60 * 60;
    struct stat info;
    int count = 1;

    for (int age = 1; age < count + AUDIT_FILES_KEPT; age++)
        if (access(audit_file_path(arena, folder, age), F_OK) == 0)
            count = age + 1;
    while (count >= AUDIT_FILES_KEPT &&
           stat(audit_file_path(arena, folder, count - 1), &info) == 0 &&
           (info.st_mtime < expiry || !info.st_size))
        unlink(audit_file_path(arena, folder, --count));
    for (int age = count; age > 0; age--)
        rename(audit_file_path(arena, folder, age - 1), audit_file_path(arena, folder, age));
}

/* Each write opens the log afresh, so that an admin's own rotation needs no signal. */
static void open_log(struct audit_file *file, const char *folder, struct stat *info)
{
    file->fd = open(file->path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                    folder ? 0600 : 0640);
    if (file->fd >= 0 && fstat(file->fd, info) < 0)
        io_close(&file->fd);
    file->cause = errno;
    file->torn = false;
    if (info->st_size && (info->st_ino != file->head.inode || info->st_size != file->head.size))
        catch_up(file, file->fd, (size_t)info->st_size);
    file->head.inode = info->st_ino;
    file->head.size = info->st_size;
}

void audit_file_open(struct audit_file *file, struct arena *arena, const char *folder)
{
    struct stat info = {0};

    *file = (struct audit_file){.arena = arena, .path = audit_file_path(arena, folder, 0)};
    file->lock =
        flopen(audit_head_path(arena, folder), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (pread(file->lock, &file->head, sizeof(file->head), 0) != sizeof(file->head))
        file->head = (struct audit_head){0};
    file->head.hash[sizeof(file->head.hash) - 1] = '\0';
    open_log(file, folder, &info);
    if (info.st_size < FILE_LIMIT || file->lock < 0)
        return;
    io_close(&file->fd);
    rotate(arena, folder);
    open_log(file, folder, &info);
}

static void link_line(struct audit_head *head, struct audit_line *line, FILE *out,
                      struct arena *arena)
{
    if (!head->size)
        json_object_object_add(line->json, "first", json_object_new_boolean(true));
    json_object_object_add(line->json, "seq", json_object_new_int64(++head->seq));
    json_object_object_add(line->json, "prev", json_object_new_string(head->hash));
    const char *text = audit_format(line->json);
    line->hash = arena_strdup(arena, SHA256Data((const uint8_t *)text, strlen(text), head->hash));
    head->size += fprintf(out, "%s\n", text);
}

static bool write_lines(struct audit_file *file, struct audit_lines *lines)
{
    struct audit_head head = file->head;
    char *bytes = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&bytes, &length);

    if (!out)
        return false;
    head.size += fprintf(out, "%s", file->torn ? "\n" : "");
    VEC_EACH (line, lines)
        link_line(&head, line, out, file->arena);
    bool good = fclose(out) == 0 && io_write_all(file->fd, bytes, length);
    int cause = errno;
    free(bytes);
    if (good)
        file->head = head;
    /* Half a line would spoil the next one too. */
    else if (ftruncate(file->fd, file->head.size) == 0)
        errno = cause;
    return good;
}

bool audit_file_append(struct audit_file *file, struct audit_lines *lines, size_t at_stake)
{
    errno = file->cause;
    if (file->fd >= 0 && write_lines(file, lines)) {
        file->head.lost = 0;
        return true;
    }
    file->head.lost_cause = errno;
    if (!file->head.lost)
        file->head.lost_since = time(NULL);
    file->head.lost += (int64_t)at_stake;
    VEC_EACH (line, lines) {
        line->hash = NULL;
        json_object_object_del(line->json, "first");
        json_object_object_del(line->json, "seq");
        json_object_object_del(line->json, "prev");
    }
    errno = (int)file->head.lost_cause;
    return false;
}

void audit_file_close(struct audit_file *file)
{
    /* If this fails, the next writer finds the head in the log. */
    (void)!pwrite(file->lock, &file->head, sizeof(file->head), 0);
    io_close(&file->fd);
    io_close(&file->lock);
}
