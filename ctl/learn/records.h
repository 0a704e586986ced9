/* The refusals that are on record. */
#pragma once

#include "ctl/context.h"
#include "ctl/learn/suggestions.h"

typedef VEC(struct suggestions) suggestions_list;

/*
 * Reads the caller's journal into the list's first entry, less what the context allows by now.
 * If the audit log can be read, adds an entry for each account in it, and sets `audited`.
 */
bool records_learn(suggestions_list *list, bool *audited, const struct context *context,
                   struct error *err);
