/* What folders hold, read once however many patterns ask. */
#pragma once

#include "lib/base/map.h"

#include <stdbool.h>

struct listed {
    const char *name;
    unsigned char type;    /* as d_type */
    struct listing *below; /* NULL until someone enters it */
};

struct listing {
    const char *path;
    bool read;
    bool sorted;
    bool probed;   /* glob.c has asked for a name in it, rather than read it */
    bool recorded; /* for recorder.c */
    int cause;     /* the errno that stopped the reading, or 0 */
    VEC(struct listed) entries;
};

struct stop;

/* Ready when zeroed. Freeing its arena ends it. */
struct listings {
    struct arena arena;
    struct map roots; /* the listings at which walks have started, by path */
    void (*before_reading)(void *owner, const struct stop *stop); /* or NULL */
    void *owner;
};

/* A folder on the way of a walk. It is opened only if it, or one below, has not been read. */
struct stop {
    struct stop *parent; /* NULL where the walk starts */
    const char *name;    /* in the parent; else the whole path */
    struct listing *listing;
    int fd;
    bool is_link;
};

struct stop listings_start(struct listings *listings, const char *path);
struct stop listings_enter(struct listings *listings, struct stop *parent, struct listed *entry);

/* Fills in the stop's listing, unless that is done. */
void listings_read(struct listings *listings, struct stop *stop);

/* One folder's listing, sorted by name whatever the case, as some file systems pass over it. */
struct listing *listings_sorted(struct listings *listings, const char *path);

/* A descriptor that lasts until the stop is left; or -1, with errno. */
int stop_descriptor(struct stop *stop);
void stop_leave(struct stop *stop);
