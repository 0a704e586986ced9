/* Texts as words for a shell. */
#pragma once

#include "lib/base/arena.h"

/* In single quotes, whatever it holds. */
const char *quote_for_shell(struct arena *arena, const char *word);
