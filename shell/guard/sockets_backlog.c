#include "shell/guard/sockets_backlog.h"

#include "lib/base/proc.h"

#include <linux/sockios.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

enum {
    /* A message counts for 768 bytes or more, without the 4 KiB for its list of descriptors. */
    PASSING_FACTOR = 8
};

/* Also those that are closed, but whose messages are still unread. -1 if that is not known. */
static long count_unix_sockets(int proc)
{
    struct arena arena = {0};
    char *rest = proc_read(&arena, proc, "thread-self/net/protocols");
    long count = *rest ? 0 : -1;

    /* The rows are UNIX and UNIX-STREAM, and begin with name, size of a socket, and number. */
    while ((rest = strstr(rest, "\nUNIX"))) {
        strtoul(strchrnul(rest, ' '), &rest, 10);
        count += strtol(rest, &rest, 10);
    }
    arena_free(&arena);
    return count;
}

bool backlog_reserve(struct backlog *backlog, int proc, size_t size)
{
    size_t copied = atomic_fetch_add(&backlog->copied, size) + size;

    if (!backlog->limit)
        return true;
    pthread_mutex_lock(&backlog->lock);
    if (backlog->queued + copied > backlog->limit) {
        long count = count_unix_sockets(proc);
        if (count >= 0)
            backlog->queued = MIN(backlog->queued, (size_t)count * backlog->longest);
    }
    bool fits = backlog->queued + copied <= backlog->limit;
    pthread_mutex_unlock(&backlog->lock);
    if (!fits)
        backlog_release(backlog, size);
    return fits;
}

void backlog_release(struct backlog *backlog, size_t size)
{
    backlog->copied -= size;
}

void backlog_note(struct backlog *backlog, int socket, bool passes_descriptors)
{
    int unread;

    if (!backlog->limit || ioctl(socket, SIOCOUTQ, &unread) < 0)
        return;
    size_t length = (size_t)unread * (passes_descriptors ? PASSING_FACTOR : 1);
    pthread_mutex_lock(&backlog->lock);
    backlog->queued += length;
    backlog->longest = MAX(backlog->longest, length);
    pthread_mutex_unlock(&backlog->lock);
}
