/*
 * Works out what the workspace was like before some changes, and alters nothing.
 *
 * It starts with a model of the workspace as it is, whose nodes are read from disk as they are
 * needed, and takes the records back from the newest to the oldest. A record is taken back only if
 * the model holds what the record left. Otherwise someone else has changed the name since: that is
 * a conflict, and the name stays as the model then has it. A renamed folder moves as one node.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/history/store.h"

#include <sys/types.h>

/* A file's content and attributes. The hard links to a file share one. */
struct version {
    struct file_state state;
    const char *live;                /* the path of the file that has the content now; or NULL */
    const struct record *content;    /* or else the record that has it */
    const struct record *record;     /* the oldest that was taken back; NULL for none */
    const struct record *attributes; /* the record that has those to put back, or NULL */
    bool sets_time;                  /* of a folder: its mtime is to be put back */

    /* For a file that has had several names. */
    bool is_shared;
    struct file_state newest;    /* as the model first had it */
    const char *survivor;        /* a path that still leads to it, or NULL */
    struct file_state surviving; /* what is there */
    const struct record *spare;  /* the removal of one name, which kept a copy */
    const char *placed;          /* for restore.c: a path at which it is right already */
};

struct conflict {
    const char *path;
    const char *reason; /* NULL if there turned out to be none */
    bool has_changed;   /* that is the reason */
};

struct node {
    struct version *version; /* NULL if the name is absent */
    const char *live;        /* the path at which this very entry is now, or NULL */
    const char *latest; /* the path that later renames gave it, even if it was replaced there */
    bool changed;       /* by a record; those below may have changed without it */
    bool is_unknown;    /* it could not be looked at */
    struct conflict *conflict;
    struct map children;
    string_list names; /* of the children that are in the model so far */
    bool is_listed;    /* that is all of them */
};

struct rewind {
    struct arena *arena;
    const struct workspace *workspace;
    /* If not NULL, is asked to let us into a folder that is shut to its owner. */
    void (*unlock)(void *owner, const char *path);
    /* If not NULL, says where an entry has been moved to since the model was begun. */
    const char *(*locate)(void *owner, const char *live);
    void *owner;
    /* Opens the content that a record has kept, or returns -1. */
    int (*open_kept)(void *keeper, const struct record *record);
    void *keeper;

    struct node root;
    VEC(struct conflict *) conflicts;
    struct map stamps; /* each inode and ctime that a change has left */
    struct map seen;   /* the files that the model was made from */
    struct map copies; /* from each file that an undo made to the one that it stands for */
    struct map linked; /* the inodes that have had several names */
    struct map shared; /* their versions, which are also listed */
    VEC(struct version *) all_shared;
    struct map unlinked;   /* the live paths to those that the model no longer has */
    const char *exchanged; /* the path whose entry the model has at EXCHANGE_PATH */
};

typedef VEC(const struct record *) record_list;

/* Set the fields above `root`. `parts` has all that have been written to since the first record. */
void rewind_start(struct rewind *rewind, const part_list *parts);

/* The records are in the order of time. With `force`, others' changes are no obstacle. */
void rewind_take_back(struct rewind *rewind, const record_list *records, bool force);

/* Whether a step left the file in this very state. Nobody can set a ctime. */
bool rewind_knows(struct rewind *rewind, const struct file_state *state);

/* Whether the model was made from this file, in whatever state. */
bool rewind_has_seen(struct rewind *rewind, const struct file_state *state);

struct node *rewind_find(struct rewind *rewind, const char *path);

/* `folder` may be anything; the child of a file is absent. */
struct node *rewind_child(struct rewind *rewind, struct node *folder, const char *name);

/* Brings all children into the model. False if the folder cannot be listed. */
bool rewind_list(struct rewind *rewind, struct node *folder);

/* Whether a file was altered under a name that has gone, and its other names are not known. */
bool version_lacks_survivor(const struct version *version);

/* Searches the whole workspace for those names, and for those of a file that has lost one. */
void rewind_find_survivors(struct rewind *rewind);

mode_t node_type(const struct node *node);
