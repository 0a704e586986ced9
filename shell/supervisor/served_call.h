/* The supervisor's side of one call: from the client's request to the last note and the record. */
#pragma once

#include "lib/plan/call.h"
#include "lib/wire/supervisor.h"
#include "shell/record/calls.h"
#include "shell/supervisor/call.h"
#include "shell/supervisor/notes.h"
#include "shell/supervisor/session.h"

struct served_call {
    struct arena arena;
    int client;            /* the socket to it, which is not ours to close */
    int parts[CALL_PARTS]; /* each -1 until the client has sent it */
    struct call call;
    struct caller caller;
    struct managed_link line; /* on which the command is announced */
    unsigned generation;      /* of that line, or 0 for the client's own */
    struct context *context;  /* NULL until the call is admitted */
    bool joined;              /* init has the command's socket */
    pid_t monitor;            /* known only for a call with --allow-host */
    struct call_plan plan;
    struct notes notes;
    struct records *records; /* the session's, once the call is on record */
    struct recorded_call recorded;
};

void served_call_init(struct served_call *served, int client);
void served_call_free(struct served_call *served);

enum call_outcome {
    CALL_STARTED,
    CALL_TURNED_AWAY,
    CALL_NEEDS_LATER_RELEASE, /* it has had no answer, and the session must make way */
};

/*
 * Answers the call, which has been read. `hosts` are those of --allow-host, this call's among them.
 * `fresh` says that the session was just made for it.
 */
enum call_outcome served_call_start(struct served_call *served, struct session *session,
                                    const struct extra_hosts *hosts, bool fresh);

/* Answers SUPERVISOR_ENLIST. */
void served_call_enlist(struct served_call *served, struct message *message);

void served_call_post(const struct served_call *served, const char *line, enum notice_kind kind);

/* Passes on a line of the proxy's, unless policy silences it. */
void served_call_notify(const struct served_call *served, const char *line);

/* Answers SUPERVISOR_REPORT. */
void served_call_report(struct served_call *served, struct message *message);

/* Answers SUPERVISOR_LEAVE. */
void served_call_finish(struct served_call *served, struct session *session,
                        struct message *message);
