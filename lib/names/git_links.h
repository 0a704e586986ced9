/*
 * Links among git's own files. git writes its logs and messages in place, and follows a link to do
 * so. A command chooses much of their text, so a link there would have git outside write a start-up
 * file or its own settings, or copy a secret into a commit.
 */
#pragma once

#include "lib/names/names.h"

/* Whether git would follow a link with that text at `path`. `text` may be NULL. */
bool git_follows_link(struct arena *arena, const struct names *names, const char *path,
                      const char *text);

/* Whether the folder `from` would bring such a link along to `path`. */
bool git_brings_link(struct arena *arena, const struct names *names, const char *from,
                     const char *path);

/* Whether the folder would have such a link if it were a git directory. */
bool git_has_link(struct arena *arena, const char *folder);
