#include "ctl/log_counts.h"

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
#include <stdlib.h>
#include <string.h>

/* A file of the log is known by the hash of its first line, since inodes are used again. */
struct log_file {
    FILE *stream; /* NULL if it is absent, or has no whole line */
    int64_t identity;
};

static const char *text_of(json_object *record, const char *name)
{
    return json_object_get_string(json_object_object_get(record, name)) ?: "";
}

static void count_line(json_object *totals, const char *line)
{
    AUTO_JSON json_object *record = json_tokener_parse(line);
    const char *event = text_of(record, "event");
    const char *verdict = strcmp(text_of(record, "rule"), HOST_LET_THROUGH_REASON)
                              ? text_of(record, "verdict")
                              : "unlisted";
    char key[64];

    if (!*event)
        return;
    snprintf(key, sizeof(key), "%s%s%s", event, *verdict ? " " : "", verdict);
    json_object *counts = json_file_member(totals, text_of(record, "account"), json_type_object);
    json_object_object_add(
        counts, key,
        json_object_new_int64(json_object_get_int64(json_object_object_get(counts, key)) + 1));
}

/* Returns the offset after the last whole line. */
static int64_t count_file(json_object *totals, FILE *stream, int64_t offset)
{
    char *line = NULL;
    size_t size = 0;
    ssize_t length;

    fseeko(stream, offset, SEEK_SET);
    while ((length = getline(&line, &size, stream)) > 0 && line[length - 1] == '\n') {
        count_line(totals, line);
        offset += length;
    }
    free(line);
    return offset;
}

static struct log_file open_file(struct arena *arena, int age)
{
    FILE *stream = fopen(age ? arena_printf(arena, AUDIT_LOG ".%d", age) : AUDIT_LOG, "re");
    struct log_file file = {0};
    char *line = NULL;
    size_t size = 0;
    ssize_t length = stream ? getline(&line, &size, stream) : 0;

    if (length > 0 && line[length - 1] == '\n')
        file = (struct log_file){stream, (int64_t)(path_hash(line) >> 1)};
    else if (stream)
        fclose(stream);
    free(line);
    return file;
}

static void count_news(json_object *state, struct arena *arena)
{
    json_object *totals = json_file_member(state, "totals", json_type_object);
    int64_t known = json_object_get_int64(json_object_object_get(state, "file"));
    int64_t offset = json_object_get_int64(json_object_object_get(state, "offset"));
    struct log_file files[AUDIT_FILES];
    int count = 0;

    /* Newest first, back to the file that was counted last. A rotation meanwhile repeats one. */
    for (int age = 0; age < AUDIT_FILES && (!count || files[count - 1].identity != known); age++) {
        struct log_file file = open_file(arena, age);
        if (file.stream && count && file.identity == files[count - 1].identity)
            fclose(file.stream);
        else if (file.stream)
            files[count++] = file;
    }
    while (count--) {
        const struct log_file *file = &files[count];
        int64_t end = count_file(totals, file->stream, file->identity == known ? offset : 0);
        json_object_object_add(state, "file", json_object_new_int64(file->identity));
        json_object_object_add(state, "offset", json_object_new_int64(end));
        fclose(file->stream);
    }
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
