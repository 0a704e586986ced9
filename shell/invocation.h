/* The command line: our own flags first, then whatever bash takes. */
#pragma once

#include "lib/policy/load.h"

enum request {
    REQUEST_RUN,
    REQUEST_HELP,
    REQUEST_VERSION
};

struct invocation {
    enum request request;
    struct policy_sources sources;
    const char *workspace; /* or NULL */
    bool unsandboxed;
    bool has_flags;     /* any of our own */
    bool login;         /* argv[0] starts with "-" */
    char **arguments;   /* for the inner shell, as they came; ends with NULL */
    const char *script; /* the file among them that the shell is to run, or NULL */
};

bool invocation_parse(struct invocation *call, struct arena *arena, char **argv, struct error *err);

/* The argv for the inner shell at `shell`. */
char **invocation_argv(const struct invocation *call, struct arena *arena, const char *shell);

extern const char invocation_help[];
