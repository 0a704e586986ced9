/* Every key of a policy file. Reading, validation, defaults and merging all follow this table. */
#pragma once

#include "lib/policy/policy.h"

enum key_type {
    TYPE_GROUP, /* holds other keys of the table */

    TYPE_SWITCH,  /* fills a policy_switch */
    TYPE_NUMBER,  /* fills a policy_number */
    TYPE_CHOICE,  /* fills a policy_text with one of `choices` */
    TYPE_PROGRAM, /* fills a policy_text with an absolute path */

    /* Each of these fills a policy_list. */
    TYPE_STRINGS,
    TYPE_PATHS,
    TYPE_ROOTS, /* paths that are not relative and have no wildcards */
    TYPE_HOSTS,
    TYPE_NAME_PATTERNS,
    TYPE_FILE_ENTRIES,     /* { path, mode } */
    TYPE_VARIABLE_ENTRIES, /* { name, mode } */
    TYPE_PERMISSIONS,      /* a harness's rules, of which those that feed a sandbox are kept */

    /* What these hold is not looked at. */
    TYPE_OBJECT, /* a group that says something even when empty */
    TYPE_ANY,
};

enum key_support {
    KEY_ENFORCED,
    KEY_NOT_ENFORCED, /* earns a notice, unless it is empty or has its default */
    KEY_NO_EFFECT,    /* every value is met already, or it is for another system */
};

/* Which values allow more than the default does. */
enum key_widening {
    WIDENS_NEVER,
    WIDENS_ALWAYS, /* any entry of a list; any other text */
    WIDENS_IF_HIGHER,
    WIDENS_IF_LOWER, /* false is lower than true */
};

/* Who may set it, besides managed policy. */
enum key_setter {
    SET_BY_ANYONE,
    SET_BY_MANAGED,
    WIDENED_BY_MANAGED,
    SET_UNLESS_MANAGED_HAS_IT,
    SET_UNLESS_MANAGED_HAS_FILE_RULES,
    SET_UNLESS_LOCKED, /* by the switch named in `lock` */
};

enum key_merge {
    MERGE_TOP, /* the highest scope, and within it the last source */
    MERGE_ANY_TRUE,
    MERGE_UNION,
};

struct key {
    const char *name; /* from the top of a file: "sandbox.network.allowedDomains" */
    enum key_type type;
    enum key_support support;
    enum key_widening widening;
    enum key_setter setter;
    enum key_merge merge;
    size_t field;     /* offset in struct policy, for an enforced key that is no group */
    long number;      /* the default of a switch or number */
    const char *text; /* the default of a text */
    long least, most;
    const char *choices; /* each in double quotes */
    const char *lock;
};

/* Returns NULL past the last key. */
const struct key *key_at(size_t index);

/* Returns NULL for an unknown name. */
const struct key *key_find(const char *name);

/* The name as messages and the manual give it: without "sandbox.". */
const char *key_label(const struct key *key);

/* What --add-dir sets. No file can name it. */
const struct key *key_added_dirs(void);
