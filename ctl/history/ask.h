/* What history, diff and undo share: their arguments, and the way to an answer. */
#pragma once

#include "ctl/context.h"
#include "lib/history/request.h"

struct asking {
    struct arena *arena;
    struct context context;
    struct history_request request;
    string_list words; /* an id perhaps, and paths */
    size_t first_path; /* those from here on came after "--" */
    bool flag;         /* the command's own switch was given */
    bool is_short;     /* something was left out, and the user has been told */
    bool has_failed;
};

/* Set `arena` and the verb first. Logs what is wrong, and then fails. */
bool asking_parse(struct asking *asking, char **words, const char *flag);

/* Logs errors, warnings and what is left out, and gives the sink all items. Returns the status. */
int asking_run(struct asking *asking, struct history_sink sink);
