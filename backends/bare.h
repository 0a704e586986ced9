/* git outside would obey the config of a folder that a command has dressed up as a repository. */
#pragma once

#include "backends/view.h"

/* Moves HEAD aside in each such folder, and returns what to tell the user. May leave the view. */
string_list bare_disarm(struct view *view);
