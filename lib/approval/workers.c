#include "lib/approval/workers.h"

#include "lib/base/io.h"

#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void serve(int asker, const char *host, unsigned port,
                            approval_worker_policy_bundle *brief, void *owner)
{
    struct arena arena = {0};
    struct pending_approval pending_approval = {
        .arena = &arena,
        .asker = asker,
        .request = {.kind = APPROVAL_CONNECTION,
                    .host = host,
                    .port = port,
                    .reason = "not in network.allowedDomains"}};
    struct approval_verdict verdict;
    struct error err;

    /* Others wait for the parent's sockets to close. */
    io_close_others(STDERR_FILENO + 1, &asker, 1);
    verdict = brief(owner, &pending_approval, &err) ? pending_approval_hold(&pending_approval)
                                                    : (struct approval_verdict){.text = err.text};
    _exit(!pending_approval_announce(asker, &verdict));
}

/* A proxy takes a socket that closes with no verdict for a no. */
void approval_workers_assign(struct approval_workers *approval_workers, struct message *ask,
                             approval_worker_policy_bundle *brief, void *owner)
{
    const char *host = message_get_text(ask);
    uint32_t port = message_get_number(ask);
    pid_t *vacant = NULL;

    for (pid_t *pid = approval_workers->pids;
         pid < approval_workers->pids + COUNT_OF(approval_workers->pids); pid++) {
        if (*pid > 0 && waitpid(*pid, NULL, WNOHANG) != 0)
            *pid = 0;
        if (*pid <= 0)
            vacant = pid;
    }
    if (!vacant || ask->fd < 0 || !message_complete(ask))
        return;
    *vacant = fork();
    if (*vacant == 0)
        serve(ask->fd, host, port, brief, owner);
}
