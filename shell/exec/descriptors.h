/* The descriptors that the caller passed. The command gets them all, but for ways out. */
#pragma once

#include "lib/plan/plan.h"

#include <sys/stat.h>

struct descriptor {
    int number;       /* the caller's and the command's */
    int fd;           /* in this process, or -1 */
    int original;     /* if `fd` has been opened anew to be read, the caller's own; else -1 */
    bool is_terminal; /* the caller's terminal, for which the command gets one of its own */
    const char *path; /* on the host; NULL for a pipe, a socket and the like */
    struct stat info;
};

struct descriptors {
    VEC(struct descriptor) list;
};

/* Call before anything is opened. Also keeps our own descriptors off a closed 0, 1 or 2. */
bool descriptors_survey(struct descriptors *given, struct arena *arena, struct error *err);

/* The first that is the caller's terminal, or -1. */
int descriptors_terminal(const struct descriptors *given);

bool descriptors_is_terminal(const struct descriptors *given, int number);

/* Lets go of them all, but stderr if `keep_stderr`: a reader must see the command close its end. */
void descriptors_release(struct descriptors *given, bool keep_stderr);
