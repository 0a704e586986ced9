/* Moves bytes from one socket to another inside the kernel. */
#pragma once

#include "proxy/net/buffer.h"

#include <stdbool.h>
#include <sys/types.h>

/* A pipe that is empty between calls, so one serves every tunnel. Closed when zeroed. */
struct splice_pipe {
    bool is_open;
    int ends[2];
};

/* Opens it, unless that is done. False if there are no descriptors to spare. */
bool splice_pipe_open(struct splice_pipe *splice_pipe);

/*
 * Returns what recv would for `from`. What `to` does not take at once is added to `rest`, and
 * `refusal` then gets the errno of that, else 0.
 */
ssize_t splice_pipe_move(struct splice_pipe *splice_pipe, int from, int to, struct buffer *rest,
                         int *refusal);
