/* Reads the files of an audit log line by line, and picks lines without parsing the rest. */
#pragma once

#include "lib/base/arena.h"

#include <json-c/json.h>
#include <sys/stat.h>

struct log_file {
    const char *path;
    int fd;
    struct stat info; /* at its opening. Nothing beyond that size is read. */
    off_t offset;     /* of the next line */
};

typedef VEC(struct log_file) log_files;

/*
 * Opens them all at once, oldest first, so that a rotation meanwhile loses none. `folder` is as for
 * audit_file_path. Fails with errno.
 */
bool log_open(log_files *files, struct arena *arena, const char *folder);
void log_close(log_files *files);

/* The line has a NUL in the place of its line end. */
typedef void log_visit(void *owner, const char *line, size_t length);

/* Visits the lines from the file's offset on. One that is still being written is left for later. */
bool log_scan(struct log_file *file, log_visit *visit, void *owner);

/* Each member is NULL to take all. */
struct log_filter {
    const char *account;
    const char *since;  /* written as records write their time */
    const char *events; /* with commas between */
    const char *step;   /* the start of the id of a step, a call or a login */
};

/* The parsed record, which the caller frees, if the filter takes it. Warns of a line that is none.
 */
json_object *log_pick(const struct log_filter *filter, const char *line, size_t length);

/* A field as text, or "". */
const char *log_text(json_object *record, const char *name);

/* How many events the record stands for. */
long log_count(json_object *record);
