/* The built-in list of places where tools keep secrets, and the code that hides them. */
#pragma once

#include "lib/plan/builder.h"

#define STORES_RULE "the built-in list of credentials (credentials.defaults)"

/* Part of the path of the folder that a preset gives a harness inside. */
#define PRESETS_STATE "/.local/state/sbxsh/"

enum store_flag {
    /*
     * Has a rule even while it is absent, so that it stays hidden however the host makes or saves
     * it. Each such rule costs every command some time.
     */
    STORE_ALWAYS = 1,
    STORE_FILE = 2,    /* a folder of that name is something else */
    STORE_FIRM = 4,    /* a protected folder of a harness: allowWrite does not uncover it */
    STORE_SOURCED = 8, /* if a start-up file reads it, it is cleaned as one */
    STORE_MIXED = 16,  /* settings that work needs: the file shows without its secrets */
    STORE_PUBLIC = 64, /* a folder of keys, of which public_keys.c shows the public ones */
    /* With STORE_MIXED and STORE_ALWAYS: the format, for formats.h. */
    STORE_NPMRC = 128,
    STORE_PROPERTIES = 256,
    STORE_YAML = 512,
    STORE_XML = 1024,
    STORE_TOML = 2048,
    STORE_GIT = 32, /* with STORE_MIXED: it is in the format of git's settings */
};

struct store {
    /*
     * Below the home, or absolute; NULL if only variables name it. The name that follows the home
     * or an XDG base folder may have wildcards, if nothing follows it.
     */
    const char *place;
    /*
     * Those that move it, with spaces between. "X" names a file, "X:" a list of files, "X/" a
     * folder, and "X/name" the folder that holds `name`. "X/../name" is `name` beside the file.
     * "*_X" is any variable that ends so.
     */
    const char *variables;
    const char *reason;
    unsigned flags;
    /* Only for a harness's folder: the entries that show besides the usual ones. */
    const char *shown;
};

/* Stands for $XDG_RUNTIME_DIR at the start of a place. */
#define STORES_RUNTIME "$XDG_RUNTIME_DIR"

/* stores.c: returns NULL past the last. */
const struct store *store_at(size_t index);

/* A variable's name, which need not end with a NUL. */
struct store_variable {
    const char *name;
    size_t length;
};

/* `word` is from `variables`, and its first `length` letters are a name or a pattern. */
bool store_names_variable(struct store_variable variable, const char *word, size_t length);
/* Whether a variable of this name moves any store. */
bool stores_follow(const char *name);

/* stores_search.c, stores_variables.c: the two ways in which stores are found. */
void stores_search(struct builder *builder);
void stores_follow_variables(struct builder *builder);
string_list stores_values_of(struct builder *builder, const char *variable);
const char *stores_value_as_path(struct builder *builder, const char *value);

/* stores_hide.c */
void stores_hide(struct builder *builder, const struct store *store, const char *path,
                 const char *reason);
void stores_hide_moved(struct builder *builder, const struct store *store, const char *variable,
                       const char *value, const char *name);
void stores_hide_linked(struct builder *builder, const char *folder);
bool stores_resolve_value(struct builder *builder, struct resolved *found, const char *path);

struct harness_folder {
    const char *path; /* real */
    const char *name; /* by which it was found */
    const char *shown;
};

/* harness_folders.c: hides `path`. Once all are hidden, the second shows what commands need. */
void harness_folder_hide(struct builder *builder, const struct store *store, const char *path,
                         const char *reason);
void harness_folders_show(struct builder *builder);
/* Whether `path` lies among the worktrees that a harness keeps in `folder`. */
bool harness_folder_has_worktree(const char *folder, const char *path);

/* A mixed file that is hidden while absent, and always shows as a copy: a login may be added in
 * place. */
struct firm_file {
    const char *path;
    unsigned flags;
    bool in_use; /* as opposed to a backup of it */
};

/* public_keys.c: the first hides the folder. Once all are hidden, the second shows what is public.
 */
void public_keys_hide(struct builder *builder, const char *path, const char *reason);
void public_keys_show(struct builder *builder);
bool public_keys_has_name(const char *name);

/* mixed_files.c: after startup_cover, so that no copy stands in for a file that is hidden. */
void mixed_files_clean(struct builder *builder);

/* default_deny.c: may empty the user's folder in /run. Returns whether it is there, and in view. */
bool default_deny_runtime_folder(struct builder *builder, const char *path);

/* stores_hide.c: whether commands could not run, or would lose rules, without this real path. */
bool credentials_is_system_path(const char *path);
/* Whether allowRead names this real path itself. */
bool credentials_is_allowed(const struct builder *builder, const char *path);
/* Hides a file of logins that the settings in `source` name. */
void credentials_hide_named(struct builder *builder, const char *path, const char *source);
