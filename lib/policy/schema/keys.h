/*
 * Every key of a policy file. Reading, validation, defaults, merging, encoding and printing all
 * follow this table.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/policy/policy.h"

enum key_shape {
    SHAPE_GROUP,   /* holds other keys; if stored, it is a switch that is on once written */
    SHAPE_SWITCH,  /* fills a policy_switch, or a record's bool */
    SHAPE_NUMBER,  /* a policy_number */
    SHAPE_TEXT,    /* a policy_text, or a record's string */
    SHAPE_ENUM,    /* in a record: the position among `choices` */
    SHAPE_LIST,    /* a policy_list, or a record's string_list */
    SHAPE_RECORDS, /* a VEC of `record` */
    SHAPE_ANY,     /* not looked at, unless by `read` */
};

/* What a text, or each entry of a list, may be. */
enum key_form {
    FORM_STRING,
    FORM_CHOICE,
    FORM_PATH,
    FORM_ROOT,    /* a path that is not relative and has no wildcards */
    FORM_PROGRAM, /* an absolute path */
    FORM_HOST,
    FORM_INJECT_HOST, /* where IPv6 may come without brackets */
    FORM_PORT,        /* written as a number, and kept as its digits */
    FORM_PROXY,
    FORM_REQUEST,
    FORM_HEADER,
    FORM_VARIABLE,
    FORM_NAME_PATTERN,
    /* Of a number; see amount.h. */
    FORM_BYTES,
    FORM_CORES,
    FORM_SECONDS,
};

enum key_support {
    KEY_ENFORCED,
    KEY_NOT_ENFORCED,
    KEY_NO_EFFECT, /* for the reason in `why` */
};

/* Which values allow more than the default does. */
enum key_widening {
    WIDENS_NEVER,
    WIDENS_ALWAYS, /* any entry of a list; any other text */
    WIDENS_IF_HIGHER,
    WIDENS_IF_LOWER, /* false is lower than true */
};

enum key_setter {
    SET_BY_ANYONE,
    SET_OUTSIDE_PROJECTS,
    SET_BY_MANAGED,
    WIDENED_BY_MANAGED,
};

/* What else keeps a scope below managed from setting it; see locks.c. */
enum key_lock {
    LOCK_NONE,
    LOCK_WORKSPACES,
    LOCK_FILE_RULES,
    LOCK_READS,
    LOCK_WRITES,
    LOCK_DOMAINS,
    LOCK_LOCAL_NETWORK,
    LOCK_PROXY_PORT,
    LOCK_PARENT_PROXY,
    LOCK_EXCLUSIONS,
};

enum key_merge {
    MERGE_TOP, /* the highest scope, and within it the last source */
    MERGE_ANY_TRUE,
    MERGE_FALSE_BEATS_PROJECT,
    MERGE_LOWEST, /* but within managed policy, the last source */
    MERGE_UNION,
    MERGE_BY_TARGET, /* masks: the top one for each target */
};

/* Who reads a value that has a shape of its own. reading_values.c has the functions. */
enum key_reader {
    READ_BY_SHAPE,
    READ_ACCOUNTS,
    READ_CREDENTIALS,
    READ_GIT_PUSH,
    READ_CLAUDE_REASONS,
    READ_CLAUDE_SILENCES,
    READ_CLAUDE_ENV,
    READ_COPILOT_PROXY,
    READ_SRT_GRANTS,
    READ_SRT_DENIALS,
};

/* Who gets each value that was read, and adds what it means in other keys. Likewise. */
enum key_translation {
    AS_WRITTEN,
    AS_CLAUDE_ALLOW,
    AS_CLAUDE_DENY,
    AS_CLAUDE_ASK,
    AS_CLAUDE_DENY_ADDRESS,
    AS_COPILOT_BYPASS,
    AS_COPILOT_READ_WRITE,
    AS_COPILOT_READ_ONLY,
    AS_COPILOT_DENY_PATH,
    AS_COPILOT_OUTBOUND,
    AS_COPILOT_LOCAL_NETWORK,
    AS_COPILOT_BLOCK,
};

struct record_type {
    size_t size;
    const struct key *fields; /* up to one with no name */
    /* What no single field can tell. May be NULL. */
    bool (*check)(const void *record, struct error *err);
};

/* A key of a file, or a field of a record. */
struct key {
    const char *name;  /* from the top of a file: "sandbox.network.allowedDomains" */
    const char *label; /* set where no file can name the key, since others fill it */
    enum key_shape shape;
    enum key_form form;
    enum key_support support;
    enum key_widening widening;
    enum key_setter setter;
    enum key_lock lock;
    enum key_merge merge;
    bool guards_secrets; /* only managed policy sets it for an enrolled account */
    bool prompts;        /* in a harness's file, it has that harness ask its user */
    bool stored;
    bool required;    /* a field: must be written */
    bool filled;      /* a field: if written, must not be empty */
    size_t field;     /* offset in struct policy or the record */
    size_t presence;  /* a field: if not 0, the offset of a bool that says it was written */
    long number;      /* the default of a switch or number */
    const char *text; /* the default of a text */
    long least, most;
    const char *choices; /* each in double quotes */
    const char *whole;   /* the key that one scope sets as a whole, with all below it */
    const char *why;
    const struct record_type *record;
    enum key_reader read;
    enum key_translation translate;
};

/* Names of the keys that code refers to. */
#define SANDBOX "sandbox."
#define FILESYSTEM SANDBOX "filesystem."
#define NETWORK SANDBOX "network."
#define CREDENTIALS SANDBOX "credentials."
#define COPILOT_FILES SANDBOX "userPolicy.filesystem."
#define COPILOT_NETWORK SANDBOX "userPolicy.network."
#define KEY_MANAGED_PERMISSIONS "allowManagedPermissionRulesOnly"
#define KEY_ADDED_DIRS "(added folders)"
#define KEY_MASKED_FILES "(masked files)"
#define KEY_MASKED_VARIABLES "(masked variables)"
#define KEY_READ_ONLY "(read-only paths)"
#define KEY_SHOWN "(shown paths)"
#define KEY_READS_NEED_GRANT "(reads need a grant)"
#define KEY_SCRUB_ALL "(scrub all)"
#define SCRUB_VARIABLE "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB" /* which sets that */

/* Returns NULL past the last key. */
const struct key *key_at(size_t index);

/* Returns NULL for an unknown name. */
const struct key *key_find(const char *name);

/* The name as messages and the manual give it: without "sandbox.". */
const char *key_label(const struct key *key);

/* Whether the key is `name` or lies below it. */
bool key_within(const struct key *key, const char *name);

static inline bool key_is_list(const struct key *key)
{
    return key->shape == SHAPE_LIST || key->shape == SHAPE_RECORDS;
}
