/* Runs git or gh outside the sandbox, to learn a login that only the user's helpers know. */
#pragma once

#include "lib/base/arena.h"

/*
 * The program comes from the system's folders, never from PATH, which may lead into the workspace.
 * It runs in "/" with no terminal and few of the variables. Returns what it printed, whatever
 * its status; "" if it cannot start, is slow to end or prints too much.
 */
char *mask_helper_ask(struct arena *arena, const string_list *environment, const char *const *argv,
                      const char *input);
