/* The resolved policy: what all sources say together. Plain data, held in one arena. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

/* Who set a value, lowest first. */
enum scope {
    SCOPE_DEFAULT,
    SCOPE_FLAG,    /* --settings and the other flags */
    SCOPE_MANAGED, /* /etc/sbxsh */
};

struct origin {
    enum scope scope;
    const char *source; /* for messages: "/etc/sbxsh/policy.conf:12", "--add-dir", "built in" */
};

struct policy_switch {
    bool on;
    struct origin origin;
};

struct policy_number {
    long value;
    struct origin origin;
};

struct policy_text {
    const char *text;
    struct origin origin;
};

typedef VEC(struct policy_text) policy_list;

/*
 * Paths are not empty and stand as written: absolute, "~" or "~/...", or relative to the
 * workspace, and perhaps with wildcards. Host patterns are valid for host_pattern_parse.
 */
struct policy {
    struct policy_switch enabled;
    struct policy_switch fail_if_unavailable;
    struct policy_text shell; /* an absolute path */
    policy_list workspaces;   /* never relative, no wildcards */
    policy_list added_dirs;   /* --add-dir: literal, absolute or relative to the current folder */
    struct policy_switch dev_tool_access;

    struct policy_switch filesystem_disabled;
    policy_list allow_write;
    policy_list deny_write;
    policy_list deny_read;
    policy_list allow_read;
    struct policy_switch allow_git_config;
    struct policy_number protect_depth;

    policy_list allowed_domains;
    policy_list denied_domains;
    struct policy_switch allow_all_unix_sockets;
    const char *unlisted_remedy; /* what to do about a host that no rule lists */

    struct policy_switch default_credentials;
    policy_list denied_files;     /* credentials.files */
    policy_list denied_variables; /* credentials.envVars: names */
    policy_list scrub;            /* credentials.scrub: patterns of names, for fnmatch */

    /* The caller's flags may only restrict: managed userSettings is "narrow" or "ignore". */
    bool narrow_only;

    /* Locks, which the lists above already obey. */
    struct policy_text user_settings;
    struct policy_switch managed_read_paths_only;
    struct policy_switch managed_domains_only;

    string_list files;   /* every policy file that was read, by the path it was opened with */
    string_list notices; /* for stderr: keys that are unknown, ignored or not enforced */
};
