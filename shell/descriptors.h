/* The descriptors that the caller passed. The command gets them all, but for ways out. */
#pragma once

#include "lib/plan/plan.h"

#include <sys/stat.h>

struct descriptor {
    int fd;
    bool is_terminal; /* the caller's terminal, for which the command gets one of its own */
    const char *path; /* if it is to be opened again inside */
    struct stat info;
};

struct descriptors {
    VEC(struct descriptor) list;
    int terminal; /* the first that is a terminal, or -1 */
};

/* Call before anything is opened. Also keeps our own descriptors off a closed 0, 1 or 2. */
bool descriptors_survey(struct descriptors *given, struct arena *arena, struct error *err);

/*
 * In the command's process, before it drops its privileges. A hidden file that the caller passes
 * for reading is then read-only, though it lie in a writable tree. `host` is the host's root.
 */
bool descriptors_seal_hidden(const struct descriptors *given, const struct plan *plan, int host,
                             struct error *err);

/* In the command's process, inside the view. `terminal` is its own, or -1. */
bool descriptors_hand_over(const struct descriptors *given, const struct plan *plan, int terminal,
                           struct error *err);

/* Lets go of them all, but stderr if `keep_stderr`: a reader must see the command close its end. */
void descriptors_release(const struct descriptors *given, bool keep_stderr);

bool descriptors_is_terminal(const struct descriptors *given, int fd);
