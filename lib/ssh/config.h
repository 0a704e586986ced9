/* Reads sshd's settings files: their lines, and which of them apply to an account. */
#pragma once

#include "lib/base/arena.h"

struct sshd_line {
    const char *path;
    unsigned number;     /* 0 for the entry that stands before the lines of each file */
    const char *keyword; /* "" in that entry */
    const char *text;    /* all that follows the keyword, as written */
    string_list words;   /* the same, split and unquoted */
    /* The Match line that governs it, or NULL. That of a Match is the one around its file. */
    const struct sshd_line *match;
};

struct sshd_config {
    VEC(const struct sshd_line *) lines; /* in sshd's order, with each Include followed */
    bool incomplete;                     /* this process may not read one of the files */
};

struct sshd_config sshd_config_read(struct arena *arena, const char *path);

/* Adds the lines of `text` that start with `mark`, without it, as if they were a further file's. */
void sshd_config_add_marked(struct sshd_config *config, struct arena *arena, const char *path,
                            const char *text, const char *mark);

enum sshd_applies {
    SSHD_NEVER,
    SSHD_MAYBE, /* a Match turns on the connection, as Address does */
    SSHD_ALWAYS,
};

/* With a NULL `user`, all criteria on users and groups count as met. */
enum sshd_applies sshd_match_applies(const struct sshd_line *match, const char *user,
                                     const string_list *groups);

/* The lines of which one gives a setting its value for a login. */
struct sshd_setting {
    VEC(const struct sshd_line *) lines;
    bool certain; /* the last applies if no other does; if not, the default does */
};

/* Lines of the files whose names start with `except`, unless that is "", do not count. */
struct sshd_setting sshd_config_find(const struct sshd_config *config, struct arena *arena,
                                     const char *keyword, const char *user,
                                     const string_list *groups, const char *except);
