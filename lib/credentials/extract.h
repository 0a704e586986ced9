/* The `extract` patterns of masks. Only the proxy and sbxctl link this, and so PCRE2. */
#pragma once

#include "lib/base/arena.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdbool.h>

/* Returns a pattern that has a group 1, for pcre2_code_free; or NULL, and sets `problem`. */
pcre2_code *extract_compile(struct arena *arena, const char *source, bool utf8,
                            const char **problem);

/* "LEAD: " and what an error code of PCRE2 means. */
const char *extract_explain(struct arena *arena, const char *lead, int code);
