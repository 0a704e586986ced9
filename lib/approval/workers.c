#include "lib/approval/workers.h"

#include "lib/base/io.h"

#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void serve(int asker, const char *host, unsigned port, clerk_briefing *brief,
                            void *owner)
{
    struct arena arena = {0};
    struct hearing hearing = {.arena = &arena,
                              .asker = asker,
                              .request = {.kind = APPROVAL_CONNECTION,
                                          .host = host,
                                          .port = port,
                                          .reason = "not in network.allowedDomains"}};
    struct approval_verdict verdict;
    struct error err;

    /* Others wait for the parent's sockets to close. */
    io_close_others(STDERR_FILENO + 1, &asker, 1);
    verdict = brief(owner, &hearing, &err) ? hearing_hold(&hearing)
                                           : (struct approval_verdict){.text = err.text};
    _exit(!hearing_announce(asker, verdict.scope, verdict.text));
}

/* A proxy takes a socket that closes with no verdict for a no. */
void clerks_assign(struct clerks *clerks, struct message *ask, clerk_briefing *brief, void *owner)
{
    const char *host = message_get_text(ask);
    uint32_t port = message_get_number(ask);
    pid_t *vacant = NULL;

    for (pid_t *pid = clerks->pids; pid < clerks->pids + COUNT_OF(clerks->pids); pid++) {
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
