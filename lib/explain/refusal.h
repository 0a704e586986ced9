/* Whether the sandbox is what stopped an attempt, and what would allow it. */
#pragma once

#include "lib/explain/attempt.h"
#include "lib/plan/plan.h"

struct refusal {
    enum access access;
    const char *path;
    const char *rule;
    const char *grant;   /* the path for allowRead or allowWrite; NULL if none is fit to propose */
    bool absent;         /* the grant is known not to exist yet, as it must */
    const char *outcome; /* see struct file_report; or NULL */
    bool yields;         /* filesystem.unprotect would allow it */
    bool is_unsure;      /* see struct attempt */
};

enum vantage {
    VANTAGE_HOST,     /* we see the host's files */
    VANTAGE_DISCREET, /* the same, but the answer must not tell what a hidden folder holds */
    VANTAGE_INSIDE,
};

/* False if the attempt is allowed, or would have failed the same way with no sandbox. */
bool refusal_find(struct refusal *refusal, struct arena *arena, const struct plan *plan,
                  const struct attempt *attempt, enum vantage vantage);

/* Whether a path is, or lies in, a credential or a protected name. It goes by names alone. */
bool refusal_is_sensitive(const char *path);

/* What happened, by which rule, and what to do. */
const char *refusal_note(struct arena *arena, const struct policy *policy,
                         const struct refusal *refusal);

/* Whether ignoreViolations leaves out this note. `command` may be NULL. */
bool refusal_is_ignored(const struct policy *policy, const char *command, const char *note);
