/* A record as the JSON of its line, with no secret in it. The daemon leaves this to a scribe. */
#pragma once

#include "lib/daemon/audit/audit.h"

#include <time.h>

struct entry {
    const struct audit *audit;
    struct json_object *json; /* the caller frees it */
    size_t listed;            /* bytes in `argv` */
};

/* Takes the first record off the rest of a batch. False if none is left that the source may report.
 */
bool entry_next(struct entry *entry, const struct audit *audit, enum audit_source source,
                string_list *rest);

struct entry entry_start(const struct audit *audit, const char *event);
/* For a text from outside, which is left out if it is empty. */
void entry_text(struct entry *entry, const char *name, const char *text);
/* For a text of our own, which is left out if it is NULL. */
void entry_word(struct entry *entry, const char *name, const char *text);
void entry_number(struct entry *entry, const char *name, long number);
void entry_time(struct entry *entry, const char *name, struct timespec when);

/* Leaves the start of each text, and of each array. */
void entry_shorten(struct entry *entry);
