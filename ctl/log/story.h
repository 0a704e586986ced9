/*
 * The log for people: logins, steps and admins' actions in the order in which they began, in
 * columns. What happened within a step is folded into a few lines below it.
 */
#pragma once

#include "ctl/log/reader.h"
#include "lib/base/map.h"

/* Ready for use when zeroed. */
struct story {
    struct arena arena;
    VEC(struct story_entry *) entries;
    struct map steps;
    struct map connections;
    size_t placed; /* decides between entries of the same time */
    int account_width;
    char day[sizeof("2027-01-01")]; /* of the last line printed */
};

/* Whether a record is a line of the story by itself, and not a detail. */
bool story_is_heading(json_object *record);

void story_add(struct story *story, json_object *record);

/* Prints the last `limit` entries, or all for a negative one. */
void story_print(struct story *story, long limit);

/* Prints one record at once, in the same columns and whole. */
void story_print_record(struct story *story, json_object *record);
