/* Notes on programs that cannot work in a sandbox. */
#pragma once

#include "lib/plan/plan.h"

/* For a command that has failed with `code`: `text` is its own or NULL, and `errors` may be empty.
 */
string_list programs_explain(struct arena *arena, const struct policy *policy,
                             const struct plan *plan, const char *text, const char *errors,
                             int code);
