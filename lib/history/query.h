/* One request while it is being answered. Private to lib/history, but for struct history. */
#pragma once

#include "lib/history/request.h"
#include "lib/history/rewind.h"
#include "lib/plan/plan.h"

struct history {
    struct store *store;
    const struct workspace *workspace;
    const struct plan *plan;
    bool is_inside; /* a command asks, so it sees and changes only what the plan lets it */
    struct history_sink sink;
};

struct query {
    const struct history *history;
    struct arena arena;
    struct history_request request;
    struct map wanted;     /* its paths */
    struct map on_the_way; /* those, and the folders above them */
    struct error *err;

    part_list parts;    /* all, the oldest first; only those of the next two are read */
    part_list chosen;   /* those that the request is for */
    part_list involved; /* all that were written to since the first of those began */
    const char *title;  /* what was chosen, for a person */

    const struct part *open_part; /* whose folder of contents is open */
    enum content_place open_place;
    int contents;
};

/* Has the query go by the paths of its request, or adds one to those. */
void query_take_paths(struct query *query);
void query_add_path(struct query *query, const char *path);

/* Whether the query is for this path, and whether for something at or below it. */
bool query_covers(const struct query *query, const char *path);
bool query_reaches_below(const struct query *query, const char *path);

void query_tell(const struct query *query, struct history_item item);

/* Tells of a path that is passed over, if the caller may know of it. */
void query_leave(struct query *query, const char *path, const char *reason);

/* Whether policy hides the path from commands, and whether the caller may know of it. */
bool query_is_hidden(struct query *query, const char *path);
bool query_shows(struct query *query, const char *path);

/* The changes of these parts, in the order of time. */
record_list query_changes(struct query *query, const part_list *parts);

/* Why the caller may not have what the record holds, or NULL. */
const char *query_find_bar(struct query *query, const struct record *record);

/* Why the record's content cannot be had, or NULL. */
const char *query_find_loss(struct query *query, const struct record *record);

/* Returns a descriptor of the record's content, or -1 and a reason. */
int query_open_content(struct query *query, const struct record *record, const char **reason);

/* A model of the workspace that only reads it, ready for rewind_start. */
struct rewind query_model(struct query *query);
