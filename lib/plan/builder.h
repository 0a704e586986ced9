/* What the parts of planning share. Private to lib/plan. */
#pragma once

#include "lib/fs/account.h"
#include "lib/fs/recorder.h"
#include "lib/plan/basis.h"
#include "lib/plan/git_repository.h"
#include "lib/plan/rules.h"

/* A grant, held back until it is known which of its links a command could have made. */
struct grant {
    enum rule_kind kind;
    struct resolved found;
    const char *reason;
    uint64_t spared; /* as in a rule */
    bool of_session; /* the account's other sessions may lack it */
    bool required;   /* the plan fails without it */
    bool sockets;    /* lets the Unix sockets there be called */
    bool project;    /* a working folder, whose protected names are held even when absent */
};

/*
 * Members are grouped by the stage of planner.c that sets them; later stages only read them. The
 * first failure is kept in `err`, and the plan is then void, so most parts return nothing.
 */
struct builder {
    /* The inputs. */
    const struct policy *policy;
    const struct caller *caller; /* with no command or script */
    struct plan_basis *basis;
    struct recorder *recorder; /* never NULL */
    struct listings listings;  /* the folders that have been read lately */
    struct map present;        /* the struct stat of each real path that has been resolved */
    VEC(struct plan_question *) questions;
    struct plan_question *open_question; /* see builder_ask */

    /* The outputs, to which any stage adds. The order of rules has no meaning. */
    struct plan *plan;
    struct arena *arena;
    rule_list rules;
    string_list git_settings; /* keys and values in turn, for git inside */
    size_t git_spent;         /* see git_spend */
    bool hooks_climb;         /* a relative core.hooksPath may lead out of a work tree */
    struct error *err;
    bool failed;

    /* 1. The account. */
    struct account_entry account;
    struct account_entry group; /* only for an account that /etc/passwd lacks */
    string_list homes;          /* the first is "~"; the account's follows if that differs */

    /* 2. Grants. */
    const char *anchor;       /* of relative paths: the workspace, or the current folder */
    const char *workspace;    /* NULL if there is none */
    const char *project;      /* what the workspace is part of: its repository, or itself */
    const char *layers;       /* the host's folder for this project's layers, or NULL */
    const char *private_home; /* the host's folder that stands in for the home, or NULL */
    string_list roots;        /* the real paths of the policy's workspaces */
    string_list denied_trees; /* trees of which only what is granted shows */
    VEC(struct grant) grants;
    struct map writable;       /* the paths of those that allow writing */
    struct map above_writable; /* and the folders above them */
    bool grants_settled;

    /* 3. Denials and masks. */
    struct startup *startup; /* NULL if no variable is removed; see startup.h */
    struct masking *masking; /* NULL if nothing is masked or intercepted; see masks.h */

    /* 4. The built-in lists. */
    VEC(struct harness_folder) harness_folders; /* those that are hidden, and present */
    string_list mixed_files;                    /* for mixed_files_clean */
    VEC(struct firm_file) firm_files;           /* the same; see stores.h */
    string_list public_folders;                 /* for public_keys_show */
    string_list mixed_git_files;                /* the same, in git's format */
    VEC(struct repository) repositories;
    struct map named_folders;  /* those that protected.c has been through */
    struct map listed_folders; /* the protected ones whose links have been followed */
    bool swept;                /* of the placeholders that 0.1.0 left */

    /* 5. Changed copies of files. */
    VEC(struct cleaned_file) cleaned; /* see cleaned.h */
};

#define builder_fail(builder, ...)                                       \
    do {                                                                 \
        if (!(builder)->failed)                                          \
            (builder)->failed = !error_set((builder)->err, __VA_ARGS__); \
    } while (0)

#define builder_hint_on(builder, path, ...)             \
    VEC_PUSH((builder)->arena, &(builder)->plan->hints, \
             (struct plan_hint){arena_printf((builder)->arena, __VA_ARGS__), (path), HINT_ALWAYS})
#define builder_hint_when(builder, occasion, ...)       \
    VEC_PUSH((builder)->arena, &(builder)->plan->hints, \
             (struct plan_hint){arena_printf((builder)->arena, __VA_ARGS__), NULL, (occasion)})
#define builder_hint(builder, ...) builder_hint_on(builder, NULL, __VA_ARGS__)
#define builder_notice(builder, ...)                      \
    VEC_PUSH((builder)->arena, &(builder)->plan->notices, \
             arena_printf((builder)->arena, __VA_ARGS__))

void builder_add(struct builder *builder, struct rule rule);

/* Shows `text`, read-only, in the place of the real file `path`, unless that is hidden. */
void builder_add_replacement(struct builder *builder, const char *path, const char *text);

/* Makes a real, read-only folder a shadow directory, for files that may come to hold secrets. */
void builder_screen(struct builder *builder, const char *folder);

/* RULE_OWN, for a file or folder that the sandbox brings along. */
void builder_add_own(struct builder *builder, const char *path, enum step_kind kind,
                     const char *text);

/*
 * A plan may depend on files and variables only through these looks, or else through recorder.h.
 * Any other would let a cached plan outlive a change.
 */

/* A failure of the first fails the plan. For the second, so does only an I/O error. */
bool builder_resolve(struct builder *builder, struct resolved *found, const char *path);
bool builder_try_resolve(struct builder *builder, struct resolved *found, const char *path);
const char *builder_folder(struct builder *builder, const char *path);

/* For a folder that the account needs, which a foreign one is taken to have. */
bool builder_resolve_folder(struct builder *builder, struct resolved *found, const char *path);
const char *builder_own_folder(struct builder *builder, const char *path);

bool builder_stat(struct builder *builder, const char *path, struct stat *info, int flags);
bool builder_access(struct builder *builder, const char *path, int mode);
char *builder_read(struct builder *builder, const char *path, size_t limit, size_t *length);
const struct listing *builder_entries(struct builder *builder, const char *folder);

/* The home of the caller's account, or of one in /etc/passwd; else NULL. */
const char *builder_home_of(struct builder *builder, const char *name);

/*
 * A program's output, which a kept plan may rest on for `lifetime` ms, or for good if that is 0.
 * The first time, this sets `open_question` and returns NULL, and the planner runs the part again.
 */
const char *builder_ask(struct builder *builder, const char *const *argv, const char *input,
                        long lifetime);

/* For the environment inside, once environment_build has begun it. */
const char *builder_passed(struct builder *builder, const char *name);
void builder_set(struct builder *builder, const char *name, const char *value);
void builder_unset(struct builder *builder, const char *name);

/*
 * Adds a rule that takes something away, for where rule.path leads, and pins the links on the way.
 * Returns that real path if the rule now holds for it, else NULL.
 */
const char *builder_restrict(struct builder *builder, struct rule rule);

/*
 * Whether rule.path leads, by a link that a command could have made, to something that no command
 * can do without. To deny that would lock out even the one that removes the link. Gives a notice.
 */
bool builder_is_trap(struct builder *builder, const struct rule *rule);

/* Whether `path` lies in a tree granted for writing; whether such a tree holds it or lies in it. */
bool grants_cover(const struct builder *builder, const char *path);
bool grants_touch(const struct builder *builder, const char *path);

/* RULE_RO_FORCED. */
const char *builder_protect(struct builder *builder, const char *path, const char *reason);

/* Where "~/NAME" is, for each home, and also below XDG_CONFIG_HOME if it is ".config/...". */
string_list builder_home_paths(struct builder *builder, const char *name);

/* A value from the caller's environment, or NULL if it is unset or empty. */
const char *builder_variable(const struct builder *builder, const char *name);

/* That value and those that earlier callers of the session had, for what must stay hidden. */
string_list builder_known_values(struct builder *builder, const char *name);

/* Adds `text` to the list and returns true, unless it is there already. */
bool builder_first_time(struct builder *builder, string_list *list, const char *text);

/* One text, with a line end after each. */
const char *builder_join_lines(struct builder *builder, const string_list *lines);

/* The real paths of the entries in `folder` whose d_type is `type`. Absent is the same as empty. */
string_list builder_list(struct builder *builder, const char *folder, unsigned char type);

/* Whether a folder is too wide to be writable unless policy names it, as the home is. */
bool workspace_too_wide(const struct builder *builder, const char *folder);

/* Puts an empty folder in the place of this real one. Only what is granted in it shows. */
void builder_add_empty(struct builder *builder, const char *path, const char *reason);
/* The same, and lists it among `denied_trees`, in which no caller's wish shows a path. */
void default_deny_add(struct builder *builder, const char *folder, const char *reason);
bool default_deny_covers(const struct builder *builder, const char *path);
