/* What the parts of a proof share. proof.c says how it works. */
#pragma once

#include "lib/fs/proof.h"

#include <limits.h>
#include <stdint.h>
#include <sys/inotify.h>

enum {
    FEW_WATCHES = 2048 /* these are taken without asking how many the account may have */
};

/* What the proof knows of one look. */
struct item {
    const struct look *look;
    const char *end_key; /* under which it is filed */
    int own_watch;       /* on the file or folder that it reads */
    bool queued;
    bool polled;
};

typedef VEC(struct item *) item_list;

/* What an event calls for. With neither member set, it ends the proof. */
struct interest {
    struct item *item;    /* to look again */
    const char *searched; /* the folder, by the path that a search took to it */
    struct interest *next;
};

struct way {
    const char *path;   /* real */
    const char *target; /* NULL for a folder */
    int watch;          /* on the folder itself: 0 until it is needed, -1 if there can be none */
};

/* A way or a searched folder that has no watch. */
struct polled {
    const char *path;
    struct stat info;
    int cause;
};

typedef VEC(struct polled) polled_list;

struct proof {
    struct watcher *watcher;
    struct proof *next;
    struct arena arena;
    bool broken;
    size_t size, size_limit; /* in entries of any kind */

    struct map interests; /* by interest_key */
    struct map ways;      /* by path */
    VEC(int) watches;
    size_t watch_limit; /* 0 until known */

    item_list items;
    item_list queue;  /* to be looked at again */
    item_list polled; /* at each check */
    polled_list polled_ways;

    item_list patterns;
    VEC(struct glob_shape) shapes;
    polled_list polled_folders;
    bool searches_anew; /* a searched folder has just changed, so its time proves nothing */
};

/* The names of keys besides those of entries. */
#define ANY_NAME ""
#define ITSELF "."

struct key {
    char text[sizeof("2147483647/") + NAME_MAX];
};

/* proof_watches.c */

/* In lower case, as some folders take names in any case. */
struct key interest_key(int watch, const char *name);

struct interest *interests_in(const struct proof *proof, int watch, const char *name);

/* Returns the key. */
const char *interests_add(struct proof *proof, int watch, const char *name,
                          struct interest interest);

bool proof_uses_watch(const struct proof *proof, int watch);

/* Returns the watch, or -1 with errno. */
int proof_add_watch(struct proof *proof, const char *path, uint32_t events);

struct polled polled_now(const char *path, int flags);
bool polled_is_same(const struct polled *then, const struct polled *now, bool with_time);

/* proof_paths.c */

/* Follows the path as the kernel would. With no `item`, its last name counts as a way too. */
void proof_walk(struct proof *proof, struct arena *scratch, const char *path, struct item *item);

void proof_compare(struct proof *proof, const struct look *look, const char *answer);
void proof_repeat(struct proof *proof, const struct item *item, struct arena *scratch);
void proof_enqueue(struct proof *proof, struct item *item);
void proof_repeat_queued(struct proof *proof);

/* proof_patterns.c */

void proof_search_all(struct proof *proof, bool is_first);
void proof_search_event(struct proof *proof, const char *folder, const struct inotify_event *event);
