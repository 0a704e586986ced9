#include "lib/daemon/audit/file.h"

#include "lib/base/io.h"

#include <errno.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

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

void audit_file_start(struct audit_file *file, struct arena *arena, struct audit_fds fds)
{
    struct audit_head *head = &file->head;
    struct stat info = {0};

    *file = (struct audit_file){.arena = arena, .fds = fds};
    if (pread(fds.head, head, sizeof(*head), 0) != sizeof(*head))
        *head = (struct audit_head){0};
    head->hash[sizeof(head->hash) - 1] = '\0';
    if (fds.log >= 0 && fstat(fds.log, &info) < 0) {
        file->fds.cause = errno;
        io_close(&file->fds.log);
    }
    if (info.st_size && (info.st_ino != head->inode || info.st_size != head->size))
        catch_up(file, fds.log, (size_t)info.st_size);
    head->inode = info.st_ino;
    head->size = info.st_size;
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
    bool good = fclose(out) == 0 && io_write_all(file->fds.log, bytes, length);
    int cause = errno;
    free(bytes);
    if (good)
        file->head = head;
    /* Half a line would spoil the next one too. */
    else if (ftruncate(file->fds.log, file->head.size) == 0)
        errno = cause;
    return good;
}

bool audit_file_append(struct audit_file *file, struct audit_lines *lines, size_t at_stake)
{
    errno = file->fds.cause;
    if (file->fds.log >= 0 && write_lines(file, lines)) {
        file->head.lost = 0;
        return true;
    }
    audit_head_lose(&file->head, at_stake, errno);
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
    (void)!pwrite(file->fds.head, &file->head, sizeof(file->head), 0);
    audit_close(&file->fds);
}
