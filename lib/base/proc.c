#include "lib/base/proc.h"

#include "lib/base/io.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

char *proc_read(struct arena *arena, int folder, const char *path)
{
    int fd = openat(folder, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    char *buffer = NULL;
    size_t size = 0;

    if (!file) {
        io_close(&fd);
        return arena_strdup(arena, "");
    }
    char *text = arena_strdup(arena, getdelim(&buffer, &size, '\0', file) > 0 ? buffer : "");
    free(buffer);
    fclose(file);
    return text;
}
