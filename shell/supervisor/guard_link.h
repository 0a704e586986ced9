/* The supervisor's end of lib/wire/guard.h: it records what the guard sees, and judges steps. */
#pragma once

#include "lib/wire/guard_events.h"
#include "shell/supervisor/call.h"
#include "shell/supervisor/notes.h"

enum {
    KNOWN_PROCESSES = 4096,
    KNOWN_ID_SIZE = AUDIT_ID_DIGITS + 1,
};

struct known_process {
    pid_t process;
    char step[KNOWN_ID_SIZE];
};

/* Ready for use when zeroed. The sockets are in struct init_link. */
struct guard_state {
    struct event_receiver events;
    long rests_until;                /* events are left unread until then, by clock_now */
    struct known_process *processes; /* the latest to start a program, by pid modulo the count */
    bool has_steps;                  /* a harness inside has begun one */
    char noted_step[KNOWN_ID_SIZE];  /* the last that was refused a write */
    struct notes notes;              /* what it has been told */
};

struct session;

/* Each counts for the calls that join after it. */
void guard_link_send_rules(struct session *session, const struct policy *policy,
                           const struct policy *earlier);
void guard_link_send_call(struct session *session, const struct call *call, const char *text,
                          int monitors_end);

/* For the stderr of that step of a harness, or with "" of all. Returns once it is written. */
void guard_link_tell_step(struct session *session, const char *step, const char *line);
void guard_link_send_note(struct session *session, const char *line); /* to all */

/* Puts on record all that the guard has seen so far. */
void guard_link_drain(struct session *session);

/* When GUARD_TALK is readable. */
void guard_link_answer(struct session *session);

/* For records.step_of, with the session as the owner. */
const char *guard_link_step_of(void *owner, pid_t process);
