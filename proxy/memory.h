/* Memory for objects that come and go with connections, which no arena outlives. */
#pragma once

#include <stddef.h>

/* Says so and ends the process with EXIT_FAULT. */
_Noreturn void memory_exhausted(void);

/* Returns what an allocating call gave, unless that is NULL: then memory is exhausted. */
void *memory_require(void *allocated) __attribute__((returns_nonnull));

/* Returns zeroed memory, to be released with free. */
void *memory_new(size_t size) __attribute__((returns_nonnull));
