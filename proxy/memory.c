#include "proxy/memory.h"

#include "lib/base/error.h"
#include "lib/base/log.h"

#include <stdlib.h>
#include <unistd.h>

void memory_exhausted(void)
{
    log_line("the proxy is out of memory");
    _exit(EXIT_FAULT);
}

void *memory_require(void *allocated)
{
    if (!allocated)
        memory_exhausted();
    return allocated;
}

void *memory_new(size_t size)
{
    return memory_require(calloc(1, size));
}
