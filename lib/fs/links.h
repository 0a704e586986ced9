/* Which symbolic links may be followed to something that is granted or trusted. */
#pragma once

#include "lib/fs/recorder.h"

/* Whether a folder is too wide to be writable unless policy names it, as the home is. */
bool folder_too_wide(const string_list *homes, const char *folder);

/*
 * The first link on the way that lies where a command with some workspace could have put it, or
 * that another user left among temporary files; else NULL.
 */
const char *links_find_loose(struct recorder *recorder, struct arena *arena,
                             const struct resolved *found, const string_list *homes);

bool link_is_a_strangers(const struct resolved_link *link);
