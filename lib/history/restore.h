/* Undoes the chosen parts. */
#pragma once

#include "lib/history/query.h"

bool restore_chosen(struct query *query);
