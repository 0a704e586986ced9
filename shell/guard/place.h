/* Where a lookup has ended, and what that place is called. Errors are negative errnos. */
#pragma once

#include "lib/base/arena.h"
#include "shell/guard/trap.h"

#include <fcntl.h>
#include <sys/stat.h>

struct place {
    int folder;          /* O_PATH; -1 if the file was reached through a descriptor */
    bool lent;           /* `folder` is the lookup's start, and not ours to close */
    int file;            /* -1 if it is absent or was not asked for */
    int held;            /* the F_GETFL of the descriptor through which it was reached, or O_PATH */
    bool held_by_other;  /* that descriptor was found in /proc, and may be another process's */
    struct stat info;    /* of `file` */
    const char *name;    /* the last; "" for the root */
    const char *spelled; /* the same with any slash that followed it, to give to the kernel */
    bool through_proc;   /* the path would mean something else to the guard */
};

#define PLACE_NONE \
    ((struct place){.folder = -1, .file = -1, .held = O_PATH, .name = "", .spelled = ""})

/* Lets go of the folder alone. */
void place_leave_folder(struct place *place);

void place_close(struct place *place);

/* Whether the last name is one that a folder can gain or lose: not ".", ".." or the root. */
bool place_is_entry(const struct place *place);

/* How the guard names its own descriptor in process_table.own_descriptors. */
struct descriptor_name {
    char text[12];
};
struct descriptor_name descriptor_name(int fd);

/*
 * Sets `path` to the absolute one, with no link in it. For a folder outside the view, such as on a
 * mount that was taken away, the result is -EACCES. For a file that was reached through a
 * descriptor it is the kernel's word, unchecked; NULL for a pipe, a removed file and the like. This
 * changes the thread's current folder.
 */
int place_path(const struct trap *trap, const struct place *place, struct arena *arena,
               const char **path);
