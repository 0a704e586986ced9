/* One call of sbxsh as its client tells it to the supervisor, and the answer that admits it. */
#pragma once

#include "lib/command/invocation.h"
#include "lib/plan/plan.h"
#include "lib/wire/message.h"
#include "shell/exec/command.h"
#include "shell/record/records.h"

enum {
    CALL_ERRORS_SIZE = 16 << 10 /* of the end of stderr that goes with SUPERVISOR_LEAVE */
};

struct call {
    const char *release; /* from key_of_release */
    const char *step;    /* its id in the audit log */
    const char *alias;   /* the name under which the next such call looks for the session */
    /* The client has read the policy, shown its notices, applied the text rules and asked. */
    bool checked;
    size_t notices; /* how many those were */
    /* Of its sources, these travel: the options, the folder and the environment. */
    struct invocation invocation;
    const char *diverted; /* the text to run in the place of invocation.command, or NULL */
    const char *report;   /* where the caller expects the command's last folder, or NULL */
    struct descriptors descriptors;
    struct attributes attributes;
    bool in_unit;    /* the caller runs in a systemd unit */
    bool foreground; /* the command starts with its terminal's foreground */
};

/* What a client needs of the policy while its command runs. */
struct welcome {
    const char *session; /* its id */
    long limits[LIMIT_KINDS];
    const char *limit_names[LIMIT_KINDS]; /* "KEY = VALUE (SOURCE)" for those that are set */
    bool enlists;                         /* the command will wait to be put in its cgroups */
    bool moves;                           /* or else in its caller's */
};

/* Both fail with errno. The descriptors themselves go straight to the monitor. */
bool call_submit(int supervisor, const struct call *call, struct arena *arena);
bool call_read(struct call *call, struct arena *arena, struct message *message);

/* Someone at a prompt wants hints now. A program is told only what may explain a failure. */
bool call_prompts(const struct call *call);

/* Fills in what `caller` says of one call, and leaves the ids and our own paths. */
void call_fill_caller(struct caller *caller, struct arena *arena,
                      const struct invocation *invocation);

/* The call as the audit log may show it. */
struct recorded_step call_as_step(struct arena *arena, const struct call *call,
                                  const struct caller *caller, const struct policy *policy);

struct welcome welcome_make(struct arena *arena, const struct policy *policy, const char *session);
void welcome_put(struct message *message, const struct welcome *welcome);
struct welcome welcome_get(struct message *message, struct arena *arena);
