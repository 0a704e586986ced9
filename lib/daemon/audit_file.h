/*
 * The files of an audit log, and the chain through them.
 *
 * Each line has a `seq` that is one more than its predecessor's, and in `prev` the SHA-256 of that
 * line without its line end. A file's first line has `first`. The head of the chain is kept in a
 * small file apart from the log, which is also the lock that all writers take.
 */
#pragma once

#include "lib/base/arena.h"

#include <sha2.h>
#include <stdint.h>

#define AUDIT_NAME "audit.jsonl"

enum {
    AUDIT_FILES_KEPT = 10 /* at any age. Also how far readers look past a missing number. */
};

/* As it lies on disk. It is overwritten in place, which works on a full disk too. */
struct audit_head {
    int64_t seq;
    uint64_t inode; /* of the log after that line, with the next */
    int64_t size;
    int64_t lost; /* records that could not be written, and have no mark yet */
    int64_t lost_since;
    int64_t lost_cause; /* an errno */
    char hash[SHA256_DIGEST_STRING_LENGTH];
};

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
    const char *path;
    int lock;
    int fd; /* or -1, with the errno in `cause` */
    int cause;
    bool torn; /* it does not end with a line end */
    struct audit_head head;
};

/* `folder` is that of a standalone user's log, or NULL for root's. Age 0 is the newest file. */
const char *audit_file_path(struct arena *arena, const char *folder, int age);
const char *audit_head_path(struct arena *arena, const char *folder);

/* Takes the lock, and starts a new file if that is due. A failure shows in audit_file_append. */
void audit_file_open(struct audit_file *file, struct arena *arena, const char *folder);

/* Writes all lines, or else none, counts `at_stake` records as lost, and fails with errno. */
bool audit_file_append(struct audit_file *file, struct audit_lines *lines, size_t at_stake);

void audit_file_close(struct audit_file *file);

/* The `seq` of a line, or 0 if it has none. */
int64_t audit_line_seq(const char *line, size_t length);

/* The record as one line. It lasts until the record changes. */
const char *audit_format(struct json_object *json);

/* The length of the text, or of a start of it that does not end within a character. */
size_t audit_fitting_length(const char *text, size_t limit);
