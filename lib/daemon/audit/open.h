/* Opens, locks and rotates the files of an audit log, which is all of the writing that takes root.
 */
#pragma once

#include "lib/daemon/audit/audit.h"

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
    int64_t unsent;     /* records that syslog did not take, and that have no mark there yet */
    int64_t unsent_since;
    int64_t patient_at; /* by clock_now: when the time spent on syslog is forgiven */
    char hash[SHA256_DIGEST_STRING_LENGTH];
};

/* Each is -1 if it could not be opened. */
struct audit_fds {
    int head;   /* locked */
    int budget; /* -1 too for records of no account */
    int log;
    int cause; /* the errno for `log` */
};

/* `folder` is that of a standalone user's log, or NULL for root's. Age 0 is the newest file. */
const char *audit_file_path(struct arena *arena, const char *folder, int age);
const char *audit_head_path(struct arena *arena, const char *folder);

/* Takes the lock, and starts a new file if that is due. */
struct audit_fds audit_open(const struct audit *audit);
void audit_close(struct audit_fds *fds);

/* Counts records as lost, for the next writer to mark. */
void audit_head_lose(struct audit_head *head, size_t count, int cause);
