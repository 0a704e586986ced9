#include "shell/guard/sockets.h"

#include "lib/base/io.h"
#include "shell/guard/sockets_address.h"
#include "shell/guard/sockets_send.h"

#include <errno.h>
#include <sys/syscall.h>

bool sockets_start(struct sockets *sockets, bool fenced)
{
    *sockets = (struct sockets){.fenced = fenced,
                                .peers.lock = PTHREAD_MUTEX_INITIALIZER,
                                .backlog.lock = PTHREAD_MUTEX_INITIALIZER};
    return known_sockets_start(&sockets->known) && (fenced || peers_start(&sockets->peers));
}

void sockets_update(struct sockets *sockets, const string_list *allowed, size_t memory_limit)
{
    known_sockets_allow(&sockets->known, allowed);
    sockets->backlog.limit = memory_limit;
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

static long answer_connect(struct sockets *sockets, struct trap *trap, int socket)
{
    const __u64 *arguments = trap->request.data.args;
    struct address address;
    int result = address_take(&address, trap, &sockets->known, socket, arguments[1],
                              (socklen_t)arguments[2]);

    if (sockets->fenced && (result || address.file < 0)) {
        io_close(&address.file);
        return TRAP_CONTINUE;
    }
    if (!result && !trap_is_current(trap))
        result = -ESRCH;
    if (!result && address.is_inside)
        result = peers_mark(&sockets->peers, socket, &address, caller_own_id(trap->caller));
    if (!result)
        result = connect_to(trap, socket, &address);
    /* A second try would fail with EISCONN or EALREADY. */
    trap->unrepeatable = !result || result == -EINPROGRESS;
    io_close(&address.file);
    return result;
}

bool sockets_handles(const struct trap *trap)
{
    int number = trap->request.data.nr;

    return number == SYS_connect || number == SYS_sendto || number == SYS_sendmsg ||
           number == SYS_sendmmsg || number == SYS_getsockopt;
}

long sockets_answer(struct sockets *sockets, struct trap *trap)
{
    if (sockets->fenced && !sockets->known.allows_any)
        return TRAP_CONTINUE;
    AUTO_CLOSE int socket = caller_borrow(trap->caller, (int)trap->request.data.args[0]);

    /* Whatever socket the kernel then finds, this call reaches nobody. */
    if (trap->request.data.nr == SYS_getsockopt)
        return socket < 0 ? TRAP_CONTINUE : peers_answer(&sockets->peers, trap, socket);
    if (socket < 0)
        return sockets->fenced ? TRAP_CONTINUE : socket;
    trap_expect_delay(trap, true);
    if (trap->request.data.nr == SYS_connect)
        return answer_connect(sockets, trap, socket);
    return sockets_send(&sockets->known, &sockets->backlog, trap, socket);
}

void sockets_note_bound(struct sockets *sockets, struct trap *trap)
{
    AUTO_CLOSE int socket = caller_borrow(trap->caller, (int)trap->request.data.args[0]);

    if (socket >= 0)
        known_sockets_add(&sockets->known, trap, socket);
}
