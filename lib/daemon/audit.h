/*
 * The audit log: one JSON object a line, in AUDIT_LOG and to syslog. The daemon writes it, and so
 * does sbxctl when root runs that. docs/reference/audit.md has the fields.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

/* Who a process writes for. Zeroed, it stands for the daemon itself. */
struct audit {
    const char *account;
    unsigned uid;
    const char *run;     /* ties the lines of one command */
    const char *session; /* ties commands to connections */
    string_list secrets; /* values that must not appear */
};

struct record {
    const struct audit *audit;
    struct json_object *json;
};

/* Makes the folders of the log and its lock, and opens syslog. */
bool audit_prepare(struct error *err);

struct record record_start(const struct audit *audit, const char *event);
/* An empty text is left out. */
void record_text(struct record *record, const char *name, const char *text);
void record_number(struct record *record, const char *name, long number);
void record_switch(struct record *record, const char *name, bool on);
void record_seconds(struct record *record, const char *name, long milliseconds);
void record_unknown(struct record *record, const char *name);

/* Writes and frees it. If the file cannot take the line, syslog is told that too. */
void record_write(struct record *record);
