/*
 * The values of masks that have a `command`. The proxy can run nothing, so it asks its authority
 * to, by the mask's name alone. A command runs when its entry appears, and again before its value
 * expires, one run at a time. After a failure the value stays until it expires, and the pauses
 * between tries grow.
 */
#pragma once

#include "lib/policy/policy.h"

#include <sys/queue.h>

struct event;
struct event_base;

struct secret_command {
    const char *value;   /* NULL while there is none that is good */
    char cause[512];     /* why the last run failed, or "" */
    struct event *run;   /* NULL unless it is running */
    unsigned long ended; /* what `endings` became when its last run ended; 0 before that */

    /* Private to commands.c. Times are in milliseconds since 1970, and 0 for never. */
    LIST_ENTRY(secret_command) siblings;
    struct commands *all;
    struct arena arena;
    struct arena value_arena;
    const char *name;
    const char *identity;
    long refresh;
    bool is_token;
    bool is_wanted;
    unsigned failures;
    long ended_at;
    long due;
    long expires;
};

struct command_waiter {
    LIST_ENTRY(command_waiter) siblings;
    struct event *event; /* NULL unless it waits */
    void (*wake)(void *owner);
    void *owner;
};

/* Holds no command when zeroed. The first four must be set before one is wanted. */
struct commands {
    struct event_base *events;
    int authority;
    void (*changed)(void *owner); /* a run has ended, or a value has expired */
    void *owner;

    unsigned long endings; /* of runs */
    LIST_HEAD(, secret_command) list;
    LIST_HEAD(, command_waiter) waiters;
    struct event *timer;
    bool is_stopped;
    bool is_change_due; /* see commands_announce_change */
};

/* The entry's command, which starts now if it is new or has changed. */
const struct secret_command *commands_want(struct commands *commands, const char *name,
                                           const struct policy_mask *entry, bool is_token);

/* Drops those that were not wanted since the last sweep. */
void commands_sweep(struct commands *commands);

/* By the mask's name; or NULL. */
struct secret_command *commands_find(const struct commands *commands, const char *name);

/* For a request that lacks the value: cuts a pause after a failure down to a second. */
void commands_hurry(struct secret_command *command);

/* Has `wake` called whenever a run ends or a command is dropped, until commands_stop_waiting. */
void commands_wait(struct commands *commands, struct command_waiter *waiter);
void commands_stop_waiting(struct command_waiter *waiter);

/* For a change from elsewhere: has `changed` called from the event loop, and the waiters woken. */
void commands_announce_change(struct commands *commands);

/* Ends the runs, and starts no more. Values stay. */
void commands_stop(struct commands *commands);
