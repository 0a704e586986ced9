/* The state that is shared by backup.c, backup_parts.c and backup_requests.c. */
#pragma once

#include "lib/history/writer.h"
#include "shell/guard/judge_state.h"
#include "shell/guard/step.h"

struct busy_name {
    LIST_ENTRY(busy_name) link;
    const char *path; /* NULL while it is not listed */
};

struct backup {
    struct judge *judge;
    pthread_rwlock_t *handovers; /* that of struct files */
    atomic_bool is_on;
    atomic_int waiting; /* changes that wait for an approval */

    /* For the rest. It is taken after files.names, and before the judge's locks. */
    pthread_mutex_t lock;
    struct arena terms_arena;
    struct history_terms terms;
    struct workspace workspace;
    int all; /* the folder of all stores, or -1 */
    struct store store;

    /* Names that are being made or removed without the lock. Other changes to them must wait. */
    LIST_HEAD(, busy_name) busy;
    pthread_cond_t name_is_free;

    LIST_HEAD(, open_part) parts;
    struct memory *memory;         /* NULL until the first change */
    char unrecorded[STEP_ID_SIZE]; /* the last step that was told that it has no part */
    int wake;                      /* an eventfd for the thread; -1 until that runs */
    bool is_hurried;               /* the thread is about to look again */
};
