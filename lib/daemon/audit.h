/*
 * The audit log: one JSON object a line. The daemon writes that of enrolled accounts, to AUDIT_LOG
 * and to syslog, and so does sbxctl when root runs that. A standalone user's sbxsh writes one of
 * the same form in the home. docs/reference/audit.md has the fields.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

/* Who a process writes for. Zeroed, it stands for the daemon itself. */
struct audit {
    const char *folder; /* of a standalone user's log, or NULL for root's */
    const char *account;
    unsigned uid;
    const char *session;
    const char *run;     /* the id of the call of sbxsh, which is also that of its step */
    const char *login;   /* the id of the login that made that call */
    string_list secrets; /* values that must not appear */
};

struct record {
    const struct audit *audit;
    struct json_object *json;
    size_t listed; /* bytes that record_item has taken */
};

enum {
    AUDIT_ID_DIGITS = 12,         /* of a step's id, and a login's */
    AUDIT_LASTING_MS = 10 * 1000, /* after which a call gets a `running` record */
};

/* For root. Makes the folders of the log and its state, and opens syslog. */
bool audit_prepare(struct error *err);

/* A copy of an id that a caller has sent, or NULL if it is not well-formed. */
const char *audit_id(struct arena *arena, const char *id);

struct record record_start(const struct audit *audit, const char *event);
/* Secrets are taken out of it. An empty text is left out. */
void record_text(struct record *record, const char *name, const char *text);
/* Adds a text to the array of that name. */
void record_item(struct record *record, const char *name, const char *text);
void record_number(struct record *record, const char *name, long number);
void record_switch(struct record *record, const char *name, bool on);
/* How a command ended. `status` is as from wait, or NULL if that is not known. */
void record_ending(struct record *record, const int *status, long milliseconds);

/* Writes and frees it. A record that cannot be written leaves a mark in the log. */
void record_write(struct record *record);

/* The same for records of one `audit`, at the cost of one. Fails if any is not in the file, or if
 * the account's next ones may not be. */
bool record_write_all(struct record *records, size_t count, struct error *err);
