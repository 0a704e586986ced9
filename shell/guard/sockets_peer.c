#include "shell/guard/sockets_peer.h"

#include "shell/guard/sockets_known.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    MARK_DIGITS = 6 /* in hexadecimal, enough for any process id */
};

/*
 * A sockaddr_un that fits in a plain sockaddr. Read as a string, it is empty, like no name at all.
 * The rest is ASCII, since servers such as gunicorn decode all of it.
 */
struct mark {
    sa_family_t family;
    char zeros[2];
    char process[MARK_DIGITS];
    char serial[MARK_DIGITS];
};

static void write_digits(char digits[static MARK_DIGITS], unsigned number)
{
    for (size_t i = MARK_DIGITS; i-- > 0; number /= 16)
        digits[i] = "0123456789abcdef"[number % 16];
}

/* The process id in a name, or 0 if that is no mark. */
static pid_t process_in(const struct peer *peer)
{
    struct mark mark;
    char digits[MARK_DIGITS + 1] = "";

    memcpy(&mark, &peer->name, sizeof(mark));
    if (peer->size == sizeof(mark) && !mark.zeros[0] && !mark.zeros[1])
        memcpy(digits, mark.process, MARK_DIGITS);
    return (pid_t)strtol(digits, NULL, 16);
}

static int make_probe(int type)
{
    int pair[2];

    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) < 0)
        return -1;
    close(pair[1]);
    return pair[0];
}

bool peers_start(struct peers *peers)
{
    peers->stream_probe = make_probe(SOCK_STREAM);
    peers->packet_probe = make_probe(SOCK_SEQPACKET);
    return peers->stream_probe >= 0 && peers->packet_probe >= 0;
}

static void mark_client(struct peers *peers, int socket, pid_t process)
{
    struct mark mark = {.family = AF_UNIX};
    struct peer peer = {.size = sizeof(peer.name), .process = process};

    write_digits(mark.process, (unsigned)process);
    write_digits(mark.serial, peers->serial++);
    if (bind(socket, (struct sockaddr *)&mark, sizeof(mark)) == 0 ||
        getsockname(socket, (struct sockaddr *)&peer.name, &peer.size) < 0 ||
        process_in(&peer) == process)
        return;
    pthread_mutex_lock(&peers->lock);
    if (!peers->named)
        peers->named = calloc(NAMED_PEER_LIMIT, sizeof(*peers->named));
    if (peers->named)
        peers->named[peers->count++ % NAMED_PEER_LIMIT] = peer;
    pthread_mutex_unlock(&peers->lock);
}

/* Whether a probe's error is the one that `socket` would get too. */
static bool fails_alike(int socket, int cause)
{
    return (cause == ECONNREFUSED || cause == EACCES || cause == EPROTOTYPE ||
            (cause == EAGAIN && (fcntl(socket, F_GETFL) & O_NONBLOCK))) &&
           socket_option(socket, SO_DOMAIN) == AF_UNIX;
}

/*
 * A name cannot be taken back, and a daemon whose connect has failed may go on to bind the same
 * socket. So a probe asks first. It has been connected once, and the kernel looks for a listener
 * before it says EISCONN. The listener hears nothing of that.
 */
int peers_mark(struct peers *peers, int socket, const struct address *address, pid_t process)
{
    int type = socket_option(socket, SO_TYPE);

    if (type != SOCK_STREAM && type != SOCK_SEQPACKET)
        return 0;
    int probe = type == SOCK_STREAM ? peers->stream_probe : peers->packet_probe;
    int cause = connect(probe, &address->any, address->size) < 0 ? errno : 0;
    if (fails_alike(socket, cause))
        return -cause;
    mark_client(peers, socket, process);
    return 0;
}

/* Returns 0 if the client is not known. */
static pid_t find_client(struct peers *peers, int socket)
{
    struct peer peer = {.size = sizeof(peer.name)};

    if (getpeername(socket, (struct sockaddr *)&peer.name, &peer.size) < 0)
        return 0;
    pthread_mutex_lock(&peers->lock);
    for (size_t age = 1; !peer.process && age <= MIN(peers->count, NAMED_PEER_LIMIT); age++) {
        const struct peer *named = &peers->named[(peers->count - age) % NAMED_PEER_LIMIT];
        if (named->size == peer.size && !memcmp(&named->name, &peer.name, sizeof(peer.name)))
            peer.process = named->process;
    }
    pthread_mutex_unlock(&peers->lock);
    return peer.process ? peer.process : process_in(&peer);
}

long peers_answer(struct peers *peers, struct trap *trap, int socket)
{
    const __u64 *arguments = trap->request.data.args;
    struct ucred client;
    int room;

    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &client, &(socklen_t){sizeof(client)}) < 0 ||
        client.pid != getpid())
        return TRAP_CONTINUE;
    client.pid = find_client(peers, socket);
    int result = trap_read(trap, &room, arguments[4], sizeof(room));
    if (result || room < 0)
        return result ? result : -EINVAL;
    room = MIN(room, (int)sizeof(client));
    result = trap_write(trap, arguments[3], &client, (size_t)room);
    return result ? result : trap_write(trap, arguments[4], &room, sizeof(room));
}
