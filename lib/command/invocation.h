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
    bool unsandboxed;
    bool isolated;
    bool from_sshd;
    bool holds;          /* FORWARDING_FLAG */
    bool has_flags;      /* any of our own */
    bool login;          /* argv[0] starts with "-" */
    const char *name;    /* argv[0], if the caller chose one that is not the program's; or NULL */
    char **arguments;    /* for the inner shell, as they came; ends with NULL */
    bool has_command;    /* -c is among them */
    const char *command; /* its string, one of the arguments; or NULL */
    const char *script;  /* the file among them that the shell is to run, or NULL */
};

bool invocation_parse(struct invocation *call, struct arena *arena, char **argv, struct error *err);

/* Sets `name`, as after `exec -a NAME sbxsh`. `program` is the path that was executed. */
void invocation_take_name(struct invocation *call, const char *name, const char *program);

/* The argv for the inner shell at `shell`. */
string_list invocation_argv(const struct invocation *call, struct arena *arena, const char *shell);

/* STRING, if the inner shell's arguments are just "-c STRING"; else NULL. */
const char *invocation_sole_command(const struct invocation *call);

/* What the inner shell is asked to do, as one line of shell. */
const char *invocation_text(const struct invocation *call, struct arena *arena, const char *shell);

extern const char invocation_help[];
