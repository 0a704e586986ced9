/*
 * The chain through the files of an audit log.
 *
 * Each line has a `seq` that is one more than its predecessor's, and in `prev` the SHA-256 of that
 * line without its line end. A file's first line has `first`. The head of the chain is kept in a
 * small file apart from the log, which is also the lock that all writers take.
 */
#pragma once

#include "lib/daemon/audit/open.h"

struct audit_line {
    struct json_object *json;
    bool syslog_only;
    bool withheld;    /* from syslog */
    const char *hash; /* once it is in the file */
};

struct audit_lines {
    struct audit_line *items;
    size_t count;
    size_t capacity;
};

struct audit_file {
    struct arena *arena;
    struct audit_fds fds;
    bool torn; /* it does not end with a line end */
    struct audit_head head;
};

/* Takes the descriptors. One that is missing shows in audit_file_append. */
void audit_file_start(struct audit_file *file, struct arena *arena, struct audit_fds fds);

/* Writes all lines, or else none, counts `at_stake` records as lost, and fails with errno. */
bool audit_file_append(struct audit_file *file, struct audit_lines *lines, size_t at_stake);

void audit_file_close(struct audit_file *file);

/* The `seq` of a line, or 0 if it has none. */
int64_t audit_line_seq(const char *line, size_t length);

/* The record as one line. It lasts until the record changes. */
const char *audit_format(struct json_object *json);

/* The length of the text, or of a start of it that does not end within a character. */
size_t audit_fitting_length(const char *text, size_t limit);
