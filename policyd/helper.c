#include "policyd/helper.h"

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/wire/daemon.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A fork would hold the worker's secrets. The link leads to this very release after an upgrade. */
static _Noreturn void become_helper(const char *name, int socket)
{
    if (dup2(socket, STDIN_FILENO) >= 0 && close_range(STDERR_FILENO + 1, ~0U, 0) == 0)
        execve("/proc/self/exe", (char *[]){(char *)name, NULL}, (char *[]){NULL});
    log_line("cannot start %s: %m", name);
    _exit(EXIT_FAULT);
}

bool helper_start(struct helper *helper, const char *name)
{
    const struct timeval patience = {.tv_sec = DAEMON_PATIENCE_SECONDS};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    bool ready = setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) == 0;
    *helper = (struct helper){ready ? fork() : -1, ends[0]};
    if (helper->pid == 0)
        become_helper(name, ends[1]);
    io_close(&ends[1]);
    if (helper->pid < 0)
        io_close(&helper->socket);
    return helper->pid > 0;
}

/* With a timeout, even a stop of this process interrupts the wait. */
bool helper_receive(const struct helper *helper, struct message *message)
{
    bool heard = TEMP_FAILURE_RETRY(message_receive(helper->socket, message, 0) ? 0 : -1) == 0;

    errno = errno == EAGAIN ? ETIMEDOUT : errno;
    return heard;
}

void helper_stop(struct helper *helper)
{
    int cause = errno;

    io_close(&helper->socket);
    kill(helper->pid, SIGKILL);
    waitpid(helper->pid, NULL, 0);
    errno = cause;
}
