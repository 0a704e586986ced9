#include "lib/explain/journal.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/host/host_rules.h"

#include <fcntl.h>
#include <json-c/json.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define BLOCKED "blocked "

const char *journal_path(struct arena *arena, const char *home)
{
    return path_join(arena, home, PLAN_CACHES "/refusals.jsonl");
}

static void put(struct arena *arena, struct json_object *record, const char *name, const char *text)
{
    if (text)
        json_object_object_add(record, name, json_object_new_string(text_for_json(arena, text)));
}

/* Frees the record. */
static void append(struct arena *arena, const char *home, struct json_object *record)
{
    const char *path = journal_path(arena, home);
    const char *line = arena_printf(
        arena, "%s\n", json_object_to_json_string_ext(record, JSON_C_TO_STRING_NOSLASHESCAPE));
    struct stat info;

    json_object_put(record);
    mkdir(path_parent(arena, path_parent(arena, path)), 0700);
    mkdir(path_parent(arena, path), 0700);
    if (lstat(path, &info) == 0 && info.st_size >= JOURNAL_LIMIT)
        rename(path, arena_printf(arena, "%s.1", path));
    AUTO_CLOSE int fd =
        open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (fd >= 0)
        io_write_all(fd, line, strlen(line));
}

void journal_add_file(struct arena *arena, const char *home, const struct refusal *refusal)
{
    struct json_object *record = json_object_new_object();

    put(arena, record, "event", "file");
    put(arena, record, "access", refusal->access == ACCESS_READ ? "read" : "write");
    put(arena, record, "path", refusal->path);
    put(arena, record, "rule", refusal->rule);
    put(arena, record, "grant", refusal->grant);
    append(arena, home, record);
}

void journal_add_host(struct arena *arena, const char *home, const struct host_target *target,
                      const char *rule)
{
    struct json_object *record = json_object_new_object();

    put(arena, record, "event", "connection");
    put(arena, record, "host", target->name);
    json_object_object_add(record, "port", json_object_new_int(target->port));
    put(arena, record, "verdict", strcmp(rule, HOST_LET_THROUGH_REASON) ? "refused" : "allowed");
    put(arena, record, "rule", rule);
    append(arena, home, record);
}

bool journal_parse_host(struct host_target *target, const char *host, size_t length, uint16_t port)
{
    bool valid = host_target_parse(target, host, length, 1);

    target->port = port;
    return valid;
}

const char *journal_parse_notice(struct host_target *target, const char *notice)
{
    if (strncmp(notice, BLOCKED, strlen(BLOCKED)) != 0 &&
        strncmp(notice, HOST_LET_THROUGH_NOTICE, strlen(HOST_LET_THROUGH_NOTICE)) != 0)
        return NULL;
    const char *host = strchr(notice, ' ') + 1;
    const char *end = strstr(host, ": ");
    if (!end)
        return NULL;
    size_t length = (size_t)(end - host);
    return host_target_parse_authority(target, host, length, 0) ||
                   journal_parse_host(target, host, length, 0)
               ? end + strlen(": ")
               : NULL;
}
