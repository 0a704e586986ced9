#include "proxy/ssh/launcher.h"

#include "lib/base/io.h"
#include "lib/wire/blob.h"
#include "lib/wire/proxy.h"
#include "proxy/ssh/openssh.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum launcher_message {
    LAUNCHER_CONNECT =
        1,              /* number: the agent's index; text: a destination or ""; a blob: the key */
    LAUNCHER_CONNECTED, /* the connection */
    LAUNCHER_FAILED,    /* text: why */
};

enum {
    IDLE_MS = 60 * 1000, /* then the agents end, and with them any key that was removed */
};

static bool set_patience(int socket, long seconds)
{
    const struct timeval patience = {.tv_sec = seconds};

    return setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) == 0 &&
           setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) == 0;
}

static bool answer(int socket, struct openssh_agent *agents, const string_list *known_hosts)
{
    struct arena arena = {0};
    struct message message;
    struct error err;

    if (!message_receive(socket, &message, 0))
        return false;
    uint32_t index = message_get_number(&message);
    const char *destination = message_get_text(&message);
    const char *key = blob_read(&arena, message.fd, PROXY_FILE_LIMIT, NULL);
    io_close(&message.fd);
    bool good = key && message_complete(&message) && index < SSH_AGENT_LIMIT;
    AUTO_CLOSE int connection =
        good ? openssh_connect(&agents[index], key, destination, known_hosts, &err) : -1;
    arena_free(&arena);
    return good && (connection >= 0 ? message_send_number(socket, LAUNCHER_CONNECTED, 0, connection)
                                    : message_post(socket, LAUNCHER_FAILED, err.text));
}

static _Noreturn void serve(int socket, bool enrolled)
{
    struct openssh_agent agents[SSH_AGENT_LIMIT] = {0};
    struct arena arena = {0};
    int patience = -1;
    bool going = true;

    io_close_others(0, &socket, 1);
    prctl(PR_SET_NAME, "sbxproxy-ssh");
    signal(SIGCHLD, SIG_DFL);
    if (!io_fill_standard(0))
        _exit(EXIT_FAULT);
    string_list known_hosts = openssh_known_hosts(&arena, enrolled);
    while (going) {
        bool is_idle = poll(&(struct pollfd){socket, POLLIN, 0}, 1, patience) == 0;
        going = is_idle || answer(socket, agents, &known_hosts);
        patience = is_idle ? -1 : IDLE_MS;
        for (size_t i = 0; (is_idle || !going) && i < COUNT_OF(agents); i++)
            openssh_stop(&agents[i]);
    }
    _exit(0);
}

bool ssh_launcher_start(int *socket, const struct policy *policy, struct error *err)
{
    int pair[2] = {-1, -1};

    *socket = -1;
    if (!policy->ssh_keys.count)
        return true;
    /* Without new privileges ssh-agent is not setgid, which would undo its PR_SET_PDEATHSIG. */
    bool ready = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 &&
                 socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) == 0 &&
                 set_patience(pair[0], 3L * OPENSSH_PATIENCE_SECONDS);
    pid_t pid = ready ? fork() : -1;
    if (pid == 0)
        serve(pair[1], policy->enrolled);
    io_close(&pair[1]);
    *socket = pair[0];
    return pid > 0 ||
           error_set(err, "cannot start the ssh agent: %m; check the limit on processes");
}

int ssh_launcher_connect(int launcher, unsigned index, const struct ssh_grant *grant,
                         struct error *err)
{
    AUTO_CLOSE int blob = blob_make(grant->key, grant->key_length);
    struct message message;

    if (blob < 0) {
        error_format(err, ERROR_FAULT, "cannot pass it on: %m");
        return -1;
    }
    message_start(&message, LAUNCHER_CONNECT);
    message_put_number(&message, index);
    message_put_text(&message, grant->destination ?: "");
    message.fd = blob;
    if (!message_send(launcher, &message, 0) || !message_receive(launcher, &message, 0)) {
        /* A late answer would be taken for that of the next question. */
        shutdown(launcher, SHUT_RDWR);
        error_format(err, ERROR_FAULT, "the process that starts ssh-agent does not answer");
        return -1;
    }
    if (message.type == LAUNCHER_CONNECTED && set_patience(message.fd, OPENSSH_PATIENCE_SECONDS))
        return message.fd;
    io_close(&message.fd);
    error_format(err, ERROR_FAULT, "%s",
                 message.type == LAUNCHER_FAILED ? message_get_text(&message) : strerror(errno));
    return -1;
}
