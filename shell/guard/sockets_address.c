#include "shell/guard/sockets_address.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/time.h>

enum {
    PATH_START = offsetof(struct sockaddr_un, sun_path)
};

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
        return known_sockets_judge_abstract(known, trap, socket);
    }
    address->file = trap_open(trap, address->bytes + PATH_START);
    if (address->file < 0)
        return address->file;
    /* The guard's current folder is /proc/self/fd. */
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
