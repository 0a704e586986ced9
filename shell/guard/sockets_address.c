#include "shell/guard/sockets_address.h"

#include "lib/base/io.h"
#include "shell/guard/lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    PATH_START = offsetof(struct sockaddr_un, sun_path)
};

/* Returns an O_PATH descriptor of the file that the caller would find at `path`. */
static int open_file(struct trap *trap, const char *path)
{
    AUTO_CLOSE int start = *path == '/' ? -1 : lookup_open_start(trap, AT_FDCWD);
    struct arena arena = {0};
    struct place place = PLACE_NONE;

    if (*path != '/' && start < 0)
        return start;
    int result = lookup_place(
        trap,
        &(struct lookup){.arena = &arena, .start = start, .path = path, .goal = LOOKUP_FOLLOW},
        &place);
    if (!result)
        result = io_take(&place.file);
    place_close(&place);
    arena_free(&arena);
    return result;
}

int address_take(struct address *address, struct trap *trap, struct known_sockets *known,
                 int socket, uint64_t pointer, socklen_t size)
{
    struct sockaddr_un *local = &address->local;

    *address = (struct address){.bytes = {0}, .size = size, .file = -1};
    if (size >= sizeof(address->bytes))
        return -EINVAL;
    int result = trap_read(trap, address->bytes, pointer, size);
    /* An IP address is looked for in the sandbox's network. */
    if (result || local->sun_family != AF_UNIX || size <= PATH_START)
        return result;
    if (size > sizeof(*local))
        return -EINVAL;
    if (!local->sun_path[0]) {
        address->is_inside = true;
        return known_sockets_judge_abstract(known, socket);
    }
    address->file = open_file(trap, address->bytes + PATH_START);
    if (address->file < 0)
        return address->file;
    if (fchdir(trap->context->processes.own_descriptors) < 0)
        return -errno;
    int length = snprintf(local->sun_path, sizeof(local->sun_path), "%d", address->file);
    address->size = (socklen_t)(PATH_START + length + 1);
    return known_sockets_judge(known, trap, address->file, &address->is_inside);
}

int address_check_wait(struct trap *trap, int socket)
{
    struct timeval timeout = {0};

    getsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, &(socklen_t){sizeof(timeout)});
    return trap_check_wait(trap,
                           MIN(timeout.tv_sec, INT_MAX) * 1000 + (timeout.tv_usec + 999) / 1000);
}
