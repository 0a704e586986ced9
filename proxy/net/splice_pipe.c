#include "proxy/net/splice_pipe.h"

#include "proxy/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    CAPACITY = 256 * 1024 /* also the most that a tunnel holds for a slow reader */
};

bool conduit_open(struct conduit *conduit)
{
    if (!conduit->is_open && pipe2(conduit->ends, O_NONBLOCK | O_CLOEXEC) == 0) {
        conduit->is_open = true;
        fcntl(conduit->ends[0], F_SETPIPE_SZ, CAPACITY);
    }
    return conduit->is_open;
}

ssize_t conduit_move(struct conduit *conduit, int from, int to, struct buffer *rest, int *refusal)
{
    ssize_t got = splice(from, NULL, conduit->ends[1], NULL, CAPACITY, SPLICE_F_NONBLOCK);
    size_t left = got > 0 ? (size_t)got : 0;

    *refusal = 0;
    while (left && !*refusal) {
        ssize_t sent = splice(conduit->ends[0], NULL, to, NULL, left, SPLICE_F_NONBLOCK);
        if (sent > 0)
            left -= (size_t)sent;
        else
            *refusal = sent < 0 ? errno : EAGAIN;
    }
    /* Bytes that stayed in the pipe would go to another tunnel's peer. */
    if (left && read(conduit->ends[0], buffer_reserve(rest, left), left) != (ssize_t)left)
        memory_exhausted();
    buffer_commit(rest, left);
    return got;
}
