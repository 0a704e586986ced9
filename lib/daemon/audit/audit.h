/*
 * The audit log: one JSON object a line. The daemon writes that of enrolled accounts, to AUDIT_LOG
 * and to syslog, and so does sbxctl when root runs that. A standalone user's sbxsh writes one of
 * the same form in the home. docs/reference/audit.md has the fields.
 *
 * Until it is written, a record is a list of "NAME=VALUE" texts, of which the first is
 * "event=KIND". A batch is such lists one after another. The writer takes only the kinds and fields
 * that the batch's source may report, and says itself when, and for which account.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"
#include "lib/wire/message.h"

enum {
    AUDIT_ID_DIGITS = 12,         /* of a step's id, and a login's */
    AUDIT_LASTING_MS = 10 * 1000, /* after which a call gets a `running` record */
    AUDIT_BATCH_LIMIT = 16 << 20, /* bytes, from a supervisor */
};

enum audit_source {
    SOURCE_OWN, /* record_write */
    SOURCE_SUPERVISOR,
    SOURCE_PROXY,
};

struct audit;

/* Fails if a record is not in the file, or if the account's next ones may not be. */
typedef bool audit_writer(const struct audit *audit, enum audit_source source,
                          const string_list *batch, struct error *err);

/* Who a process writes for. With no account, it stands for the host. */
struct audit {
    audit_writer *write; /* audit_write, or in the daemon scribe_write */
    const char *folder;  /* of a standalone user's log, or NULL for root's */
    const char *account;
    unsigned uid;
    const char *session;
    const char *run;     /* the id of the call of sbxsh, which is also that of its step */
    const char *login;   /* the id of the login that made that call */
    const int *lock;     /* the head's file, if the caller has locked it already; else NULL */
    string_list secrets; /* values that must not appear */
};

struct record {
    const struct audit *audit;
    struct arena arena;
    string_list fields;
};

/* For root. Makes the folders of the log and its state. */
bool audit_prepare(struct error *err);

/* A copy of an id that a caller has sent, or NULL if it is not well-formed. */
const char *audit_id(struct arena *arena, const char *id);

/* Adds the texts of a message to a batch. */
void audit_take(string_list *batch, struct arena *arena, struct message *message);

/* entry.c says which names are those of numbers and switches. A NULL or empty text is left out. */
struct record record_start(const struct audit *audit, const char *event);
void record_text(struct record *record, const char *name, const char *text);
void record_number(struct record *record, const char *name, long number);
/* How a command ended. `status` is as from wait, or NULL if that is not known. */
void record_ending(struct record *record, const int *status, long milliseconds);

/* Writes and frees it. A record that cannot be written leaves a mark in the log. */
void record_write(struct record *record);
