#include "ctl/log/reader.h"

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/daemon/audit/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    CHUNK = 256 << 10
};

void log_close(log_files *files)
{
    VEC_EACH (file, files)
        io_close(&file->fd);
    files->count = 0;
}

static bool is_open(const log_files *files, ino_t inode)
{
    VEC_EACH (file, files)
        if (file->info.st_ino == inode)
            return true;
    return false;
}

/* Newest first: a rotation renames toward higher ages, and so can only bring a file up again. */
bool log_open(log_files *files, struct arena *arena, const char *folder)
{
    log_files found = {0};
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    for (int age = 0, last = 0; age <= last + AUDIT_FILES_KEPT; age++) {
        struct log_file file = {.path = audit_file_path(arena, folder, age)};
        AUTO_CLOSE int fd = open(file.path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0 && errno == ENOENT)
            continue;
        if (fd < 0 || fstat(fd, &file.info) < 0) {
            log_close(&found);
            return false;
        }
        last = age;
        if (is_open(&found, file.info.st_ino))
            continue;
        file.fd = io_take(&fd);
        VEC_PUSH(arena, &found, file);
    }
    *files = (log_files){0};
    while (found.count)
        VEC_PUSH(arena, files, found.items[--found.count]);
    return true;
}

bool log_scan(struct log_file *file, log_visit *visit, void *owner)
{
    struct arena arena = {0};
    size_t size = CHUNK;
    char *bytes = arena_alloc(&arena, size);
    ssize_t got = 0;

    while (file->offset < file->info.st_size &&
           (got = pread(file->fd, bytes, MIN(size, (size_t)(file->info.st_size - file->offset)),
                        file->offset)) > 0) {
        char *line = bytes;
        for (char *end; (end = memchr(line, '\n', (size_t)(bytes + got - line))); line = end + 1) {
            *end = '\0';
            visit(owner, line, (size_t)(end - line));
        }
        file->offset += line - bytes;
        if (line > bytes)
            continue;
        if ((size_t)got < size)
            break;
        bytes = arena_alloc(&arena, size *= 2);
    }
    arena_free(&arena);
    return got >= 0;
}

const char *log_text(json_object *record, const char *name)
{
    return json_object_get_string(json_object_object_get(record, name)) ?: "";
}

long log_count(json_object *record)
{
    return MAX(json_object_get_int64(json_object_object_get(record, "count")), 1);
}

static bool has_word(const char *list, const char *word, size_t word_length)
{
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == word_length && !strncmp(list, word, length))
            return true;
    }
    return false;
}

/* The start of the text of a field, which is given with its quotes, or NULL. */
static const char *peek(const char *line, const char *field)
{
    const char *at = strstr(line, field);

    return at ? at + strlen(field) + strspn(at + strlen(field), ": \"") : NULL;
}

/* Parsing costs a hundred times as much as this, which may take too many lines but never too few.
 */
static bool may_match(const struct log_filter *filter, const char *line, size_t length)
{
    const char *time = filter->since ? peek(line, "\"time\"") : NULL;

    if (time && strcmp(time, filter->since) < 0)
        return false;
    const char *event = filter->events ? peek(line, "\"event\"") ?: "" : "";
    /* A line with no account may be a gap, which could be anyone's. */
    const char *account = filter->account ? peek(line, "\"account\"") : NULL;
    size_t name = account ? strcspn(account, "\\\"") : 0;
    return (!filter->events || has_word(filter->events, event, strcspn(event, "\""))) &&
           (!account || account[name] == '\\' ||
            (!strncmp(account, filter->account, name) && !filter->account[name])) &&
           (!filter->step || memmem(line, length, filter->step, strlen(filter->step)));
}

static bool matches(const struct log_filter *filter, json_object *record)
{
    static const char *const ids[] = {"step", "run", "parent", "login"};
    const char *account = log_text(record, "account");
    /* Such a gap may have been any account's. */
    bool is_gap = !*account && !strcmp(log_text(record, "event"), "dropped");
    bool in_step = !filter->step;

    for (size_t i = 0; !in_step && i < COUNT_OF(ids); i++)
        in_step = !strncmp(log_text(record, ids[i]), filter->step, strlen(filter->step));
    return in_step && (!filter->account || is_gap || !strcmp(account, filter->account)) &&
           (!filter->since || strcmp(log_text(record, "time"), filter->since) >= 0);
}

json_object *log_pick(const struct log_filter *filter, const char *line, size_t length)
{
    if (!may_match(filter, line, length))
        return NULL;
    json_object *record = json_tokener_parse(line);
    if (!json_object_is_type(record, json_type_object))
        log_line("passed over a line that is not a record");
    else if (matches(filter, record))
        return record;
    json_object_put(record);
    return NULL;
}
