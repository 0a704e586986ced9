/* The texts in git.push, such as "github.com/our-org/app" and "refs/heads/main". */
#pragma once

#include "lib/host/request_rule.h"

struct repository_pattern {
    const char *host;         /* valid for host_pattern_parse */
    struct request_rule path; /* for any method, and without a final ".git" */
};

/* The errors say what is wrong with the text and how to write it, but not where it stands. */
bool repository_pattern_parse(struct repository_pattern *pattern, struct arena *arena,
                              const char *text, struct error *err);
bool ref_pattern_check(const char *text, struct error *err);

/* `path` is that of the repository's URL. A final ".git" makes no difference. */
bool repository_pattern_matches(const struct repository_pattern *pattern, struct arena *arena,
                                const struct request_path *path);

/* As in git's refspecs, "*" takes in slashes. */
bool ref_pattern_matches(const char *pattern, const char *ref);

/* Whether it lies below refs/ and keeps the rules of git-check-ref-format(1). */
bool ref_name_is_valid(const char *name);
