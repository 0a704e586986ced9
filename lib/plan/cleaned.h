/*
 * Shows a read-only copy, without its secrets, in the place of a file. The file is first planned as
 * a denied one, so that git and the guard treat it as such. Only then is its cover given the text.
 * Private to lib/plan.
 */
#pragma once

#include "lib/plan/builder.h"

struct cleaned_file {
    const char *path; /* by which it was found */
    struct resolved found;
    const char *reason;
    const char *text; /* NULL to show nothing */
    const char *real; /* what the file holds, if `text` has placeholders; else NULL */
    bool readable;    /* `text` is the file with only its secrets left out */
};

/* Reads a regular file by a path with no link in it, or fails with errno. */
const char *cleaned_read(struct builder *builder, struct arena *arena, const char *path,
                         size_t limit, size_t *length);

/* Hides a file or folder whatever is granted, so that opening the file fails. */
void cleaned_deny(struct builder *builder, const char *path, const char *reason);

/* Hides the file, and has its text shown. The caller has made sure that policy lets it be read. */
void cleaned_add(struct builder *builder, struct cleaned_file file);

/* The entry for a real path, or NULL. */
struct cleaned_file *cleaned_find(const struct builder *builder, const char *path);

/* Adds the rules that give each text a cover of its own. */
void cleaned_make_room(struct builder *builder);

/* Once the steps are final, puts the texts in their covers. */
void cleaned_cover(struct builder *builder);
