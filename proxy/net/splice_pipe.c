#include "proxy/net/splice_pipe.h"

#include "proxy/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    CAPACITY = 256 * 1024 /* also the most that a tunnel holds for a slow reader */
};

bool splice_pipe_open(struct splice_pipe *splice_pipe)
{
    if (!splice_pipe->is_open && pipe2(splice_pipe->ends, O_NONBLOCK | O_CLOEXEC) == 0) {
        splice_pipe->is_open = true;
        fcntl(splice_pipe->ends[0], F_SETPIPE_SZ, CAPACITY);
    }
    return splice_pipe->is_open;
}

ssize_t splice_pipe_move(struct splice_pipe *splice_pipe, int from, int to, struct buffer *rest,
                         int *refusal)
{
    ssize_t got = splice(from, NULL, splice_pipe->ends[1], NULL, CAPACITY, SPLICE_F_NONBLOCK);
    size_t left = got > 0 ? (size_t)got : 0;

    *refusal = 0;
    while (left && !*refusal) {
        ssize_t sent = splice(splice_pipe->ends[0], NULL, to, NULL, left, SPLICE_F_NONBLOCK);
        if (sent > 0)
            left -= (size_t)sent;
        else
            *refusal = sent < 0 ? errno : EAGAIN;
    }
    /* Bytes that stayed in the pipe would go to another tunnel's peer. */
    if (left && read(splice_pipe->ends[0], buffer_reserve(rest, left), left) != (ssize_t)left)
        memory_exhausted();
    buffer_commit(rest, left);
    return got;
}
