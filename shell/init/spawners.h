/* Starts confined processes, each in the oldest Landlock domain that suits it. */
#pragma once

#include "backends/confine/landlock.h"
#include "shell/exec/spawner.h"

typedef VEC(int) descriptor_list;

enum {
    SPAWNER_DOMAINS = 4
};

struct sandbox;

struct spawners {
    struct spawner *domains[SPAWNER_DOMAINS]; /* the oldest first */
    size_t count;
    struct landlock first;  /* made along with the view, until the first domain takes it */
    struct granted reading; /* what the view's plan needs of landlock_grant_reading, if known */
    bool first_taken;
    int pid_counter;
};

/* Starts a new domain, the last of the list, and begins its ruleset. */
bool spawners_begin(struct spawners *spawner, struct landlock *landlock, const struct plan *plan,
                    struct error *err);

struct spawn {
    descriptor_list external_fds; /* files outside the view that /dev/fd/N must open again */
    VEC(struct stat) files;       /* of all the descriptors that the process gets */
    bool alone;                   /* the sandbox has no other process */
    pid_t next_pid;               /* wished for the child of the new process */
    void (*run)(void *data);      /* does not return */
    void *data;
};

/* The process has every descriptor of init, and must close them. Returns its id, or -1. */
pid_t spawners_start(struct sandbox *sandbox, const struct spawn *spawn, struct error *err);
