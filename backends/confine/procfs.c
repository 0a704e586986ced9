#include "backends/confine/procfs.h"

#include "lib/base/proc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

pid_t procfs_number(const char *name, const char *field)
{
    struct arena arena = {0};
    char *text = proc_read(&arena, AT_FDCWD, arena_printf(&arena, "/proc/%s", name));
    char *line = strstr(text, arena_printf(&arena, "\n%s:\t", field));
    pid_t number = -1;

    if (line) {
        *strchrnul(line + 1, '\n') = '\0';
        number = (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
    }
    arena_free(&arena);
    return number;
}
