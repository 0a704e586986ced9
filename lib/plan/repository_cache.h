/* The outcome of a long search for nested repositories, which a session makes only once. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

struct repository_cache {
    string_list roots;        /* the working folders that were searched */
    string_list repositories; /* what was found in any of them */
};

struct surveyor {
    void *owner;
    /* Gives the survey of the session that the command joins. A creator's stays empty. */
    bool (*recall)(void *owner, struct repository_cache *survey, struct error *err);
};
