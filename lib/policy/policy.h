/* The resolved policy: what all sources say together. Plain data, held in one arena. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

/* Who set a value, lowest first. */
enum scope {
    SCOPE_DEFAULT,
    SCOPE_USER,    /* the user's files, and the environment */
    SCOPE_PROJECT, /* .claude/settings.json */
    SCOPE_LOCAL,   /* .claude/settings.local.json */
    SCOPE_FLAG,    /* --settings and the other flags */
    SCOPE_MANAGED, /* files in /etc */
};

/* Whose meaning a value has. */
enum dialect {
    DIALECT_SBXSH,
    DIALECT_CLAUDE,
    DIALECT_COPILOT,
    DIALECT_PRESET,
    DIALECT_PERMISSION, /* made from one of Claude Code's permission rules */
};

enum {
    BOUND_LAST = 30 /* shared by all further sources, whose allowRead therefore does not count */
};

struct origin {
    enum scope scope;
    const char *source; /* for messages: "/etc/sbxsh/policy.conf:12", "--add-dir", "built in" */
    const char *folder; /* where a relative path starts; NULL for the workspace */
    enum dialect dialect;
    /* Not 0 if its source may only restrict. Its allowRead then lifts denials of this number alone.
     */
    unsigned bound;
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

enum limit {
    LIMIT_MEMORY, /* bytes */
    LIMIT_PROCESSES,
    LIMIT_CPU,     /* percent of one core */
    LIMIT_TIMEOUT, /* seconds */
    LIMIT_KINDS,
    CGROUP_LIMITS = LIMIT_TIMEOUT /* how many of the first a cgroup can hold */
};

#define LIMIT_MOST (64L << 40)

/* The structs that begin with an origin are records; see records.h. */

enum mask_miss {
    MISS_DENY,
    MISS_WARN,
    MISS_ERROR
};

/* A target has one mask at most, and a variable that is denied or scrubbed has none. */
struct policy_mask {
    struct origin origin;
    const char *target;  /* a variable's name, or a path */
    const char *extract; /* PCRE2, not yet compiled; or NULL */
    const char *decode;  /* "jwt" or NULL */
    string_list claims;
    bool duplicates;
    enum mask_miss on_no_match;
    string_list inject_hosts; /* host patterns; none means every allowed host */
    string_list headers;      /* names of header fields, in lower case */
    bool body;
    bool exclusive;    /* its hosts take no credential but a placeholder */
    bool headers_only; /* Copilot's: never in a body, over plain HTTP or in a signature */
    /* Where the value comes from, if not from the variable or file itself. One at most is set. */
    const char *secret;  /* a name in root's store */
    string_list command; /* a program's absolute path, and its arguments */
    long refresh;        /* seconds between the runs of `command`, or 0 */
};

typedef VEC(struct policy_mask) policy_masks;

/* Names of variables. */
struct policy_aws_pair {
    struct origin origin;
    const char *access_key_id;
    const char *secret_access_key;
    const char *session_token; /* or NULL */
};

/* A request must pass every entry that matches its host. Rules are valid for request_rule_parse. */
struct policy_requests {
    struct origin origin;
    const char *host; /* a host pattern */
    string_list allow;
    string_list deny;
    bool has_allow; /* if not, all is allowed that is not denied */
    /* For srt's rules. Each of `unless` is "HOST RULE", and names requests that pass the entry. */
    string_list unless;
    bool body_writes; /* a GET or HEAD with a body counts as a POST */
    /* Set in an entry that stands for an exclusive mask: that mask's target, and its `headers`. */
    const char *exclusive_to;
    string_list key_headers;
};

typedef VEC(struct policy_requests) policy_request_list;

/* Entries of one scope add up, and a push must pass every scope that has any. See push_rule.h. */
struct policy_git_push {
    struct origin origin;
    string_list repositories;
    string_list refs;
    bool deletes;
};

typedef VEC(struct policy_git_push) policy_git_pushes;

/* It has either `secret` or `path`, and either `hosts` or `sign`. */
struct policy_ssh_key {
    struct origin origin;
    const char *secret; /* in root's store; for an account that is not enrolled, a variable */
    const char *path;
    string_list hosts; /* "[USER@]HOST" or "[USER@][HOST]:PORT", as ssh-add -h takes them */
    bool sign;
};

struct policy_reason {
    struct origin origin;
    const char *host; /* as in denied_domains */
    const char *text;
};

/* An entry of ignoreViolations. */
struct policy_silence {
    struct origin origin;
    const char *command; /* part of a command's text, or "*" */
    string_list notes;   /* parts of the lines to leave out */
};

/* Something written that does not count as written. */
struct policy_remark {
    struct origin origin;
    const char *key;   /* as the manual names it; or NULL */
    const char *value; /* or NULL */
    const char *text;  /* what became of it and why: "is ignored: ..." */
    bool urgent;       /* every command prints it */
};

typedef VEC(struct policy_remark) policy_remarks;

/*
 * Paths are not empty and stand as written: absolute, "~" or "~/...", or relative to their origin's
 * folder, and perhaps with wildcards. Host patterns are valid for host_pattern_parse. A text that
 * has no default is NULL unless set.
 */
struct policy {
    struct policy_switch enabled;
    struct policy_switch fail_if_unavailable;
    struct policy_switch weaker_nested;
    struct policy_text shell; /* an absolute path */
    policy_list workspaces;   /* never relative, no wildcards */
    policy_list added_dirs;   /* --add-dir: literal, absolute or relative to the current folder */
    policy_list additional_dirs; /* the same from files: paths that need not exist */
    struct policy_switch workspace_writable;
    struct policy_switch dev_tool_access;
    policy_list presets; /* names; what they hold is in the other lists already */
    policy_list trusted_projects;

    struct policy_switch filesystem_disabled;
    policy_list allow_write;
    policy_list deny_write;
    policy_list deny_read;
    policy_list allow_read;
    policy_list read_only;    /* Copilot's: read-only, until a deeper grant */
    policy_list shown;        /* those of read_only that also grant reading */
    policy_list denied_paths; /* Copilot's: neither read nor made, whatever is granted */
    struct policy_switch reads_need_grant;  /* Copilot's way: what is not granted is not there */
    struct policy_switch user_files_hidden; /* blockReadsOutsideWorkingDirectories */
    struct policy_switch private_home;
    struct policy_switch allow_git_config;
    policy_list unprotect;
    struct policy_text protected_writes; /* "deny" or "ask" */
    struct policy_number protect_depth;
    policy_list safe_directories;
    policy_git_pushes git_pushes;

    policy_list allowed_domains;
    policy_list denied_domains;
    VEC(struct policy_reason) denial_reasons;
    struct policy_switch local_network; /* hosts that Copilot's keys allow may be private ones */
    struct policy_switch allow_all_unix_sockets;
    policy_list unix_sockets;
    policy_list published_ports;
    struct policy_switch ssh_forwarding;
    const char *unlisted_remedy; /* what to do about a host that no rule lists */
    policy_request_list requests;
    struct {
        /* "http://[USER:PASSWORD@]HOST[:PORT]" or "https://...", with user info percent-encoded. */
        struct policy_text http, https;
        struct policy_text no_proxy; /* as in NO_PROXY */
    } parent_proxy;
    struct policy_number http_proxy_port, socks_proxy_port; /* 0 unless set */

    /* Also on where `requests`, auth_git, auth_gh or a mask of Copilot's needs it. */
    struct policy_switch tls_terminate;
    struct {
        struct policy_text ca_cert, ca_key; /* paths; both or neither */
        policy_list exclude_domains;
        policy_list extra_ca_certs; /* paths */
        struct policy_number max_tunnels;
        struct policy_number handshake_timeout_ms;
    } tls;

    struct policy_switch default_credentials;
    policy_list denied_files;       /* credentials.files */
    policy_list denied_variables;   /* credentials.envVars: names */
    policy_list scrub;              /* credentials.scrub: patterns of names, for fnmatch */
    policy_list passed_variables;   /* credentials.pass: the same, which the defaults spare */
    struct policy_switch scrub_all; /* CLAUDE_CODE_SUBPROCESS_ENV_SCRUB */
    policy_masks masked_files;
    policy_masks masked_variables;
    struct policy_switch plaintext_inject;
    VEC(struct policy_aws_pair) aws_pairs;
    VEC(struct policy_ssh_key) ssh_keys;
    struct {
        struct policy_text streaming, presigned, sigv4a; /* "deny" or "passthrough" */
    } sigv4;
    struct policy_switch auth_git, auth_gh;

    /* Patterns for lib/command/pattern.h. */
    policy_list denied_commands, asked_commands, excluded_commands;
    struct policy_switch auto_allow;
    VEC(struct policy_silence) silences;

    struct policy_number limits[LIMIT_KINDS]; /* 0 unless set */
    policy_list devices;
    struct policy_switch audit_required;
    struct policy_number idle_timeout; /* seconds */
    struct {
        struct policy_switch enabled;
        struct policy_number max_size; /* bytes */
        struct policy_number keep;     /* seconds */
    } undo;

    struct policy_text unlisted; /* "deny", "ask" or "log" */
    struct policy_text approver; /* an absolute path */
    struct policy_text approver_user;
    policy_list approver_groups;
    struct policy_number approval_timeout; /* seconds */

    /* Locks, which the lists above already obey. */
    struct policy_text user_settings;
    struct policy_switch managed_read_paths_only;
    struct policy_switch managed_domains_only;
    struct policy_switch managed_exclusions_only;
    struct policy_switch managed_permissions_only;
    struct policy_switch strict_allowlist;
    struct policy_switch allow_unsandboxed;

    bool narrow_only; /* all below managed may only restrict: userSettings is not "merge" */
    bool enrolled;
    bool login_account; /* enrolled, with sbxsh as its shell */
    const char *home;   /* an enrolled account's, which no variable moves; else NULL */

    string_list files;      /* every file that was read, by the path it was opened with */
    policy_remarks remarks; /* for sbxctl */
    string_list notices;    /* the urgent remarks, as lines */
};

/* Entering a cgroup takes time, and an rlimit holds a session's processes as well. */
static inline bool policy_wants_cgroup(const struct policy *policy)
{
    return policy->limits[LIMIT_MEMORY].value || policy->limits[LIMIT_CPU].value;
}
