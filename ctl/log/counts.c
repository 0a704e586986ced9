#include "ctl/log/counts.h"

#include "ctl/log/reader.h"
#include "lib/base/io.h"
#include "lib/base/json_file.h"
#include "lib/base/path.h"
#include "lib/base/replace.h"
#include "lib/daemon/folders.h"
#include "lib/daemon/places.h"
#include "lib/host/host_rules.h"

#include <bsd/libutil.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    IDENTITY_BYTES = 4096
};

static void count_line(void *totals, const char *line, size_t length)
{
    AUTO_JSON json_object *record = json_tokener_parse(line);
    const char *event = log_text(record, "event");
    const char *verdict = strcmp(log_text(record, "rule"), HOST_LET_THROUGH_REASON)
                              ? log_text(record, "verdict")
                              : "unlisted";
    char key[64];

    (void)length;
    if (!*event)
        return;
    snprintf(key, sizeof(key), "%s%s%s", event, *verdict ? " " : "", verdict);
    json_object *counts = json_file_member(totals, log_text(record, "account"), json_type_object);
    json_object_object_add(
        counts, key,
        json_object_new_int64(json_object_get_int64(json_object_object_get(counts, key)) +
                              log_count(record)));
}

/* A file is known by the hash of its first line, since inodes are used again. 0 while it has none.
 */
static int64_t identify(const struct log_file *file)
{
    char start[IDENTITY_BYTES + 1] = "";
    ssize_t got = pread(file->fd, start, IDENTITY_BYTES, 0);
    char *end = strchr(start, '\n');

    if (end)
        end[1] = '\0';
    return end || got == IDENTITY_BYTES ? (int64_t)(path_hash(start) >> 1) : 0;
}

static void count_news(json_object *state, struct arena *arena)
{
    json_object *totals = json_file_member(state, "totals", json_type_object);
    int64_t known = json_object_get_int64(json_object_object_get(state, "file"));
    log_files files = {0};
    size_t first = 0;

    log_open(&files, arena, NULL);
    for (size_t i = 0; known && i < files.count; i++)
        if (identify(&files.items[i]) == known) {
            first = i;
            files.items[i].offset = json_object_get_int64(json_object_object_get(state, "offset"));
        }
    for (size_t i = first; i < files.count; i++) {
        struct log_file *file = &files.items[i];
        if (!identify(file))
            continue;
        log_scan(file, count_line, totals);
        json_object_object_add(state, "file", json_object_new_int64(identify(file)));
        json_object_object_add(state, "offset", json_object_new_int64(file->offset));
    }
    log_close(&files);
}

json_object *log_counts_update(struct arena *arena, struct error *err)
{
    AUTO_CLOSE int folder = -1;

    if (!folder_make(&folder, STATE_FOLDER, FOLDER_PUBLIC, err))
        return NULL;
    AUTO_CLOSE int lock = flopen(METRICS_FILE ".lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    /* Without the file the totals start again, which Prometheus takes for a reset. */
    AUTO_JSON json_object *state = json_file_read(arena, METRICS_FILE) ?: json_object_new_object();

    count_news(state, arena);
    if (lock >= 0 && replace_text(arena, METRICS_FILE, json_object_to_json_string(state), 0600))
        return json_object_get(json_file_member(state, "totals", json_type_object));
    error_format(err, ERROR_FAULT, "cannot write " METRICS_FILE ": %m");
    return NULL;
}
