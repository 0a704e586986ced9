/* What startup.c, startup_places.c and startup_cover.c share. Private to lib/plan. */
#pragma once

#include "lib/plan/builder.h"
#include "lib/startup/cleaner.h"

/* How a file came to be read. */
enum startup_route {
    ROUTE_OWN,     /* it is the user's or the system's start-up file, or one of those reads it */
    ROUTE_PROJECT, /* a repository may have brought it */
    ROUTE_COPY,    /* it is a backup, or the like, of a start-up file */
};

enum {
    STARTUP_SIZE_LIMIT = 4 << 20
};

struct startup_file {
    struct cleaning cleaning;
    enum startup_route route;
    bool is_clean;    /* startup_cover has found nothing to remove */
    bool is_sourced;  /* only another start-up file leads to it */
    const char *text; /* NULL if it was not read */
    size_t length;
    int cause; /* the errno that kept it from being read */
};

struct startup_visit {
    const char *path;
    uint64_t hash; /* of the path */
    enum startup_format format;
    bool untrusted;
    bool is_listed; /* it is a folder, and its every file has been visited */
};

struct startup {
    struct arena arena; /* holds the files' texts, and goes before the plan is used */
    struct cleaner cleaner;
    struct cleaner projects; /* for ROUTE_PROJECT, whose files have no say about any other */
    VEC(struct startup_file *) files;
    VEC(struct startup_visit) visits;
    enum startup_route route; /* of the file that is being read */
    size_t total;             /* of the bytes read */
    size_t project_total;
    int waits; /* for files that were being saved */
    int depth;
};

/* Sets the builder's `startup`, or returns false if policy removes no variable. */
bool startup_begin(struct builder *builder);

/* Reads a file, or each in a folder, and those that they read. An absent one is passed over. */
void startup_visit(struct builder *builder, const char *path, enum startup_format format,
                   enum startup_route route);

/* The same for each path that a shell's word may stand for, such as "${ZDOTDIR:-~}/.zshrc". */
void startup_visit_word(struct builder *builder, const char *word, enum startup_format format,
                        bool untrusted);

/* Fails the plan if expansions have been cut short. */
void startup_check_work(struct builder *builder, const char *where);

/* startup_places.c: visits the settings of the workspace's repositories, once those are known. */
void startup_visit_repositories(struct builder *builder);
