#include "lib/daemon/call.h"

#include "lib/base/io.h"
#include "lib/daemon/places.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static bool fail(struct error *err)
{
    if (errno == EAGAIN)
        return error_set(err,
                         "sbxpolicyd did not answer in %d seconds; ask an admin to restart it "
                         "(systemctl restart sbxpolicyd)",
                         DAEMON_PATIENCE_SECONDS);
    if (errno == ENOENT || errno == ECONNREFUSED)
        return error_set(err, "sbxpolicyd is not running; ask an admin to start it (systemctl "
                              "start sbxpolicyd)");
    return error_set(err, "cannot talk to sbxpolicyd at " DAEMON_SOCKET
                          ": %m; ask an admin to run sbxctl doctor");
}

static bool connect_to_root(int fd, struct error *err)
{
    const struct sockaddr_un address = {AF_UNIX, DAEMON_SOCKET};
    const struct timeval patience = {.tv_sec = DAEMON_PATIENCE_SECONDS};
    struct ucred peer;
    socklen_t size = sizeof(peer);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) < 0 ||
        TEMP_FAILURE_RETRY(connect(fd, (const struct sockaddr *)&address, sizeof(address))) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return fail(err);
    return peer.uid == 0 || error_set(err,
                                      "uid %u, not root, listens at " DAEMON_SOCKET
                                      "; ask an admin to run sbxctl doctor",
                                      peer.uid);
}

int call_open(struct message *request, enum daemon_message type, struct error *err)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    message_start(request, type);
    message_put_number(request, type <= DAEMON_RELOAD ? DAEMON_FIRST_VERSION : DAEMON_VERSION);
    return connect_to_root(fd, err) ? io_take(&fd) : -1;
}

bool call_send(int socket, struct message *message, struct error *err)
{
    if (message_send(socket, message, 0))
        return true;
    if (errno != EPIPE && errno != ECONNRESET)
        return fail(err);
    /* It may have said why before it closed. */
    return call_receive(socket, message, err) && call_garbled(err);
}

bool call_receive(int socket, struct message *message, struct error *err)
{
    while (!message_receive(socket, message, 0))
        if (errno != EINTR)
            return fail(err);
    if (message->type != DAEMON_FAILED)
        return true;
    enum error_kind kind =
        message_get_number(message) == ERROR_REFUSED ? ERROR_REFUSED : ERROR_FAULT;
    error_format(err, kind, "%s", message_get_text(message));
    return false;
}

bool call_ask(int socket, struct message *message, enum daemon_message answer, struct error *err)
{
    return call_send(socket, message, err) && call_receive(socket, message, err) &&
           (message->type == answer || call_garbled(err));
}

bool call_garbled(struct error *err)
{
    return error_set(err, "cannot understand sbxpolicyd; ask an admin to restart it (systemctl "
                          "restart sbxpolicyd)");
}

bool call_for_state(struct daemon_state *state, enum daemon_message type, struct error *err)
{
    struct message message;
    AUTO_CLOSE int socket = call_open(&message, type, err);

    if (socket < 0 || !call_ask(socket, &message, DAEMON_STATE, err))
        return false;
    snprintf(state->release, sizeof(state->release), "%s", message_get_text(&message));
    state->has_policy = message_get_number(&message) != 0;
    snprintf(state->fault, sizeof(state->fault), "%s", message_get_text(&message));
    return message_complete(&message) || call_garbled(err);
}
