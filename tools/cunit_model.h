/* For clang-tidy only: shows its analyzer that a failed CU_ASSERT_FATAL does not return. */
#pragma once

#include <CUnit/CUnit.h>
#include <stdlib.h>

static inline CU_BOOL model_assert(CU_BOOL value, unsigned line, const char *condition,
                                   const char *file, const char *function, CU_BOOL fatal)
{
    if (fatal && !value)
        abort();
    return CU_assertImplementation(value, line, condition, file, function, fatal);
}

#define CU_assertImplementation model_assert
