#include "shell/guard/sockets.h"

#include "lib/base/io.h"
#include "shell/guard/sockets_address.h"
#include "shell/guard/sockets_send.h"

#include <errno.h>
#include <sys/syscall.h>

bool sockets_start(struct sockets *sockets, const struct plan *plan)
{
    *sockets = (struct sockets){.peers.lock = PTHREAD_MUTEX_INITIALIZER,
                                .backlog.lock = PTHREAD_MUTEX_INITIALIZER};
    return known_sockets_start(&sockets->known, plan);
}

static int connect_to(struct trap *trap, int socket, const struct address *address)
{
    if (connect(socket, &address->any, address->size) == 0)
        return 0;
    int result = -errno;
    while (result == -EINTR) {
        result = address_check_wait(trap, socket);
        /* Past its timeout, a TCP connection is still being made. */
        if (result)
            return result == -EAGAIN && address->any.sa_family != AF_UNIX && !trap->evicted
                       ? -EINPROGRESS
                       : result;
        result = connect(socket, &address->any, address->size) == 0 ? 0 : -errno;
        if (result == -EALREADY)
            result = -EINPROGRESS;
    }
    return result;
}

static int answer_connect(struct sockets *sockets, struct trap *trap, int socket)
{
    const __u64 *arguments = trap->request.data.args;
    struct address address;
    int result = address_take(&address, trap, &sockets->known, socket, arguments[1],
                              (socklen_t)arguments[2]);

    if (!result && !trap_is_current(trap))
        result = -ESRCH;
    if (!result && address.is_inside)
        peers_mark(&sockets->peers, socket, trap_process(trap));
    if (!result)
        result = connect_to(trap, socket, &address);
    /* A second try would fail with EISCONN or EALREADY. */
    trap->unrepeatable = !result || result == -EINPROGRESS;
    io_close(&address.file);
    return result;
}

/* These calls are only overheard. Whatever socket the kernel then finds, they reach nobody. */
static long overhear(struct sockets *sockets, struct trap *trap, int socket)
{
    if (socket < 0)
        return TRAP_CONTINUE;
    if (trap->request.data.nr == SYS_getsockopt)
        return peers_answer(&sockets->peers, trap, socket);
    if (trap->request.data.nr == SYS_bind)
        known_sockets_expect(&sockets->known, trap, socket);
    else
        known_sockets_add(&sockets->known, trap, socket);
    return TRAP_CONTINUE;
}

long sockets_answer(struct trap *trap, void *data)
{
    struct sockets *sockets = data;
    AUTO_CLOSE int socket = trap_borrow(trap, (int)trap->request.data.args[0]);

    switch (trap->request.data.nr) {
    case SYS_bind:
    case SYS_listen:
    case SYS_getsockopt:
        return overhear(sockets, trap, socket);
    case SYS_connect:
        return socket < 0 ? socket : answer_connect(sockets, trap, socket);
    default:
        return socket < 0 ? socket : sockets_send(&sockets->known, &sockets->backlog, trap, socket);
    }
}
