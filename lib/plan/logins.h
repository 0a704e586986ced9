/* Takes the logins out of the text of a tool's settings. The result is never longer. */
#pragma once

#include "lib/base/arena.h"

/* For the formats of package managers, curl and wget, which all have one setting a line. */
const char *logins_remove(struct arena *arena, const char *text, bool is_condas);

/* For git's settings, whose values may be programs and may span lines. */
const char *logins_remove_from_git(struct arena *arena, const char *text);

/* Whether logins_remove_from_git would change the text. */
bool logins_are_in_git(const char *text);

/* Takes the logins out of the URLs in the line, in place, and returns it. */
char *logins_cut_user_info(char *line);
