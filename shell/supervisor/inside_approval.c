#include "shell/supervisor/inside_approval.h"

#include "lib/base/io.h"
#include "lib/daemon/call.h"
#include "lib/daemon/link.h"
#include "lib/wire/blob.h"
#include "shell/supervisor/user_approval.h"

#include <errno.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

/* On a line of its own, as the call's must stay free. Hands the daemon's answers on as they are. */
static bool ask_daemon(const struct approval_request *request, int guard, struct arena *arena,
                       struct error *err)
{
    const char *texts[] = {request->path ?: "", request->diff ?: "", request->folder,
                           request->command,    request->step ?: "", request->session ?: ""};
    AUTO_CLOSE int blob = blob_make_list(&(string_list){texts, COUNT_OF(texts), 0});
    struct policy_sources sources = {0};
    struct managed_link line;
    struct message message;

    message_start(&message, DAEMON_ASK);
    message_put_number(&message, request->kind);
    message_put_text(&message, arena_printf(arena, "%.2000s", request->reason));
    message_put_number(&message, 0);
    message.fd = blob;
    if (!managed_connect(&line, &sources, arena, err) || !call_send(line.socket, &message, err))
        return false;
    while (message.type != APPROVAL_VERDICT) {
        struct pollfd events[] = {{line.socket, POLLIN, 0}, {guard, POLLRDHUP, 0}};
        if (TEMP_FAILURE_RETRY(poll(events, COUNT_OF(events), -1)) < 0 || events[1].revents)
            return true;
        if (!call_receive(line.socket, &message, err))
            return false;
        message_send(guard, &message, MSG_DONTWAIT);
    }
    return true;
}

static bool ask(struct approval_request request, int guard, const struct policy *policy,
                const struct policy_sources *sources, struct error *err)
{
    struct arena arena = {0}; /* freed by the process's exit */
    struct pending_approval pending = {.arena = &arena, .asker = guard, .request = request};
    struct message message;

    if (request.kind == APPROVAL_WRITE &&
        (!message_receive(guard, &message, MSG_DONTWAIT) ||
         !(pending.request.diff = blob_read(&arena, message.fd, APPROVAL_TEXT_LIMIT, NULL))))
        return error_set(err, "its diff cannot be read: %m");
    if (policy->enrolled)
        return ask_daemon(&pending.request, guard, &arena, err);
    if (!user_approval_prepare(&pending, policy, sources, err))
        return false;
    struct approval_verdict verdict = pending_approval_hold(&pending);
    pending_approval_announce(guard, &verdict);
    return true;
}

void inside_approval_start(struct approval_request request, int guard, const struct policy *policy,
                           const struct policy_sources *sources)
{
    pid_t child = fork();
    struct error err;

    if (child) {
        if (child > 0)
            TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
        return;
    }
    /* A grandchild needs no reaping. Others wait for the supervisor's sockets to close. */
    io_close_others(STDERR_FILENO + 1, &(int){guard}, 1);
    if (fork() == 0 && !ask(request, guard, policy, sources, &err))
        pending_approval_announce(guard, &(struct approval_verdict){.text = err.text});
    _exit(0);
}
