#include "lib/daemon/forwarding.h"

#include "lib/base/io.h"

#include <fcntl.h>
#include <string.h>

const char *sshd_drop_in(struct arena *arena, const char *name)
{
    return arena_printf(arena, SSHD_DROP_INS "/" SSHD_DROP_IN_START "-%s.conf", name);
}

const char *sshd_group_drop_in(struct arena *arena, const char *name)
{
    return arena_printf(arena, SSHD_DROP_INS "/" SSHD_DROP_IN_START "_group-%s.conf", name);
}

bool forwarding_is_set_up(struct arena *arena, const char *name)
{
    const char *text = io_read_file(arena, AT_FDCWD, sshd_drop_in(arena, name), 1 << 20, NULL);

    return text && strstr(text, FORWARDING_GATE);
}
