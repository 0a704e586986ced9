/* The texts in network.requests, such as "GET,POST /v1/orders", and what they match. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

/* Servers differ on whether "%2F" separates two segments, so a path is judged both ways. */
enum path_reading {
    READING_WHOLE,
    READING_SPLIT,
    READING_COUNT,
};

struct request_path {
    string_list segments[READING_COUNT]; /* decoded */
};

struct request_rule {
    string_list methods; /* empty for any */
    struct request_path path;
};

/* The error says what is wrong with the text and how to write it, but not where it stands. */
bool request_rule_parse(struct request_rule *rule, struct arena *arena, const char *text,
                        struct error *err);

/* Reads up to any query. Returns NULL, or what makes the path ambiguous: "a backslash". */
const char *request_path_parse(struct request_path *path, struct arena *arena, const char *text);

/* A rule for GET also matches HEAD. */
bool request_rule_matches(const struct request_rule *rule, const char *method,
                          const struct request_path *path, enum path_reading reading,
                          bool any_case);
