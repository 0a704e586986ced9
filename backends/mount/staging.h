/* One private tmpfs that holds every file and folder of our own making. Failures set errno. */
#pragma once

#include "lib/plan/plan.h"

#include <sys/stat.h>

struct stock {
    struct arena *arena;
    int root;
    dev_t device;
    unsigned made;
    const char *empty[3]; /* one empty file for each mode: closed, private and public */
};

/*
 * Makes what `step` puts in place, and returns its name in the stock. `original` describes what
 * the host has at the step's path, in the tree `host`, for the kinds that stand in for that.
 */
const char *stock_make(struct stock *stock, const struct step *step, int host,
                       const struct stat *original);

/* Makes a link, or something to mount on, at `name` in the stock, with the folders above it. */
bool stock_make_link(struct stock *stock, const char *name, const char *target);
bool stock_make_point(struct stock *stock, const char *name, bool is_folder);

/* Removes a link or such a place. */
bool stock_remove(struct stock *stock, const char *name);

/* Puts a closed stand-in into the stock's folder `name` for each entry of the host's `path`. */
bool stock_fill(struct stock *stock, struct arena *scratch, const char *name, int host,
                const char *path);
