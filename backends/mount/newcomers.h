/*
 * Decides when a new entry of a shadow directory may show.
 *
 * The plan cannot settle that alone. It is older than the listing that finds the entry, and it does
 * not know the drafts through which tools save a secret. So a new name waits until the plan has
 * been found current after the name was first seen, and a moment longer unless a new command needs
 * it. And what looks like a draft or a copy of a secret stays out until it has been left alone for
 * a minute.
 */
#pragma once

#include "lib/plan/plan.h"

struct newcomer {
    uint64_t key; /* from its path, and for a former secret from its inode too */
    long seen_at;
    uint32_t asked; /* as it was then */
};

/* A file or folder that has been covered, to be known again under another name. */
struct covered {
    uint64_t path;
    uint64_t identity;
};

/* Lasts from one layout to the next. Times are those of clock_now. */
struct newcomers {
    /* The caller's to set. */
    uint32_t asked;    /* how often the supervisor has been asked whether the plan is current */
    uint32_t answered; /* the last of those questions that has had its answer */
    long checked_at;   /* the plan held at some time after this */

    long due;         /* when to check the plan and list again; 0 if nothing is kept out */
    bool needs_check; /* some name waits for nothing but the answer to a new question */

    struct arena arena;
    struct arena earlier_arena;
    VEC(struct newcomer) waiting;
    VEC(struct newcomer) earlier; /* those of the last listing, in order */
    struct covered covered[1024]; /* a ring */
    size_t covered_count;
};

/* A folder that is being listed for a shadow directory. */
struct shadowed {
    const struct plan *plan;
    int fd;
    string_list secrets; /* those of the plan that are its entries */
};

/* Comes before each listing of all shadow directories. */
void newcomers_begin(struct newcomers *newcomers);

/* Whether a new listing could show something that has been kept out. */
bool newcomers_may_show(const struct newcomers *newcomers);

void newcomers_note_covered(struct newcomers *newcomers, int host, const char *path);

/* Whether the file is so old that the planner would have seen it. */
bool newcomers_predates_plan(const struct plan *plan, int folder, const char *name);

/* For a name that no command has seen. */
bool newcomers_must_wait(struct newcomers *newcomers, const char *path, bool patient);

/*
 * Whether the entry has the name of a former secret, and the plan may have been made in the moment
 * of a save when it was absent. Unless `patient`, that is assumed only of a file just replaced.
 */
bool newcomers_may_be_back(struct newcomers *newcomers, const struct shadowed *folder,
                           const char *path, bool patient);

/* Whether the entry may hold one of the secrets. Unless `thorough`, only its name can tell. */
bool newcomers_suspect(struct newcomers *newcomers, const struct shadowed *folder, const char *path,
                       bool thorough);
