/*
 * Changes to a file that name users or groups which do not exist in the sandbox's user namespace.
 * The kernel refuses those to the guard. So the guard judges the change, and has it made out here.
 */
#pragma once

#include "lib/wire/guard.h"

/* Answers LIST_GROUP and LIST_ACL. */
void foreign_ids_answer(const struct received_list *question);
