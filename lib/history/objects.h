/*
 * git's objects never change, so nothing about one shows that a later commit, branch or index has
 * come to need it. To remove it with the step that made it would then break the repository.
 */
#pragma once

#include "lib/history/query.h"

/* Returns the records without those that made objects in a repository that has moved on. */
record_list objects_spare(struct query *query, const record_list *records);
