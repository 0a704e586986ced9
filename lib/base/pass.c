#include "lib/base/pass.h"

#include <string.h>
#include <sys/auxv.h>

uint64_t pass_value(void)
{
    uint64_t random[2];

    /* libc takes each half for a secret of its own, and together they give neither away. */
    memcpy(random, (const void *)getauxval(AT_RANDOM), sizeof(random));
    return random[0] ^ random[1];
}
