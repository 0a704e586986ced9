/* Finds the files that the chosen parts changed, with their contents before and after. */
#pragma once

#include "lib/history/query.h"

void compare_chosen(struct query *query);
