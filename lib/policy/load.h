/* Finds and reads the policy's sources, and resolves them. */
#pragma once

#include "lib/base/error.h"
#include "lib/policy/policy.h"

#define POLICY_FOLDER "/etc/sbxsh"

/* Where policy comes from, besides the built-in defaults. */
struct policy_sources {
    const char *managed_folder; /* holds policy.conf and policy.d; may be absent */
    string_list settings;       /* each --settings, a file or JSON text; a later one wins */
    string_list added_dirs;     /* each --add-dir */
    string_list allowed_hosts;  /* each --allow-host */
};

/* A source that cannot be read whole is an error, since its denials would be lost. */
bool policy_load(struct policy *policy, struct arena *arena, const struct policy_sources *sources,
                 struct error *err);
