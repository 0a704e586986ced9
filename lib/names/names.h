/*
 * Which names a command may change in its writable trees. A plan holds the rules as plain data, and
 * the functions here decide by a path's text alone. The guard asks them for each change, and so
 * does `sbxctl why`. git_names.h has the names that depend on what a folder holds.
 */
#pragma once

#include "lib/policy/codec.h"

enum name_kind {
    /* These hold for a path and all below it, present or absent. */
    NAME_DENIED,    /* by policy, or as a part of sbxsh; nothing lifts it */
    NAME_PROTECTED, /* filesystem.unprotect lifts it, and so does an approval */
    NAME_HOOKS,     /* the same, but for the samples that git puts in a folder of hooks */
    NAME_OPEN,      /* a folder whose content is exempt from the protected names above it */
    NAME_LIFTED,    /* by filesystem.unprotect */
    /* These hold for their path alone. It cannot be unlinked, nor moved with a folder above it. */
    NAME_KEPT,   /* lifted like NAME_PROTECTED */
    NAME_PINNED, /* nothing lifts it, and nothing can be renamed onto it once it exists */
    NAME_KINDS,
};

struct name_rule {
    enum name_kind kind;
    const char *path;    /* has no link in it, but may be one */
    const char *pattern; /* if not NULL, the rule is for what this matches below `path` */
    const char *reason;
    const char *owner; /* for one of a project's listed names or hooks, that project; else NULL */
    size_t parent; /* the index of the nearest rule at or above this one, plus one; 0 for none */
};

typedef VEC(struct name_rule) name_rules;

/* A hidden file that git tracks, or a hidden folder of such. git inside must leave their entries.
 */
struct name_tracked {
    const char *folder; /* the git directory, which holds the index */
    const char *name;   /* in the index */
    const char *path;
};

struct names {
    name_rules rules;    /* those with no pattern; see names_sort */
    name_rules patterns; /* NAME_DENIED and NAME_LIFTED only */
    VEC(struct name_tracked) tracked;
    string_list projects;     /* the workspace, the current folder and their like */
    string_list repositories; /* git directories that count as such whatever they come to hold */
    string_list global_hooks; /* the user's core.hooksPath, if it is relative to each work tree */
    string_list templates;    /* the user's init.templateDir, whose hooks git copies */
    bool guards_git;          /* false under filesystem.disabled */
    bool any_git_config;      /* filesystem.allowGitConfig */
    bool asks;                /* filesystem.protectedWrites */
};

enum name_action {
    NAME_WRITE,   /* to make a file, or to change a file's content or attributes */
    NAME_FOLDER,  /* to make a folder, or to remove an empty one */
    NAME_LINK,    /* to put a symbolic link there */
    NAME_REMOVE,  /* to unlink it, or to move it away */
    NAME_REPLACE, /* to rename a file onto one that exists */
};

/* Call it after the last rule is added, and before any question. */
void names_sort(struct names *names);

/*
 * The rule that forbids the action, or NULL. `path` is absolute and has no link before its last
 * part. On a file system that ignores case, so does the answer; only that needs a system call.
 */
const struct name_rule *names_judge(const struct names *names, const char *path,
                                    enum name_action action);

/* Whether filesystem.unprotect names the path or a folder above it. */
bool names_lifted(const struct names *names, const char *path);

/* Whether a rule holds for something in the folder, so that moving it needs a look inside. */
bool names_reach_below(const struct names *names, const char *folder);

/* Whether the rule forbids all changes at and below its path. */
bool name_rule_forbids(const struct name_rule *rule);

/* Whether a person can approve a change that the rule forbids. */
bool name_rule_yields(const struct name_rule *rule);

/* Whether `part`, up to its first slash, is `name` where case is ignored. That is in lower case. */
bool name_is(const char *part, const char *name);

bool name_is_one_of(const char *part, const char *const *names, size_t count);

/* For a path below a folder of hooks. In a folder such as pre-commit.d, a hook may run any file. */
bool name_is_sample(const char *name);

/* Writes the rules, or reads them back; see codec.h. */
void names_transfer(struct codec *codec, struct names *names);
