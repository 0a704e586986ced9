#include "pam/forwarding.h"

#include "lib/base/io.h"
#include "lib/base/variables.h"
#include "lib/daemon/call.h"
#include "lib/daemon/enrolment.h"
#include "lib/daemon/forwarding.h"
#include "pam/scrub.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 60 * 1000, /* a new session's proxy may take half of that over its masks */
    COMPLAINT_LIMIT = 1024,
};

bool forwarding_applies(pam_handle_t *pam, const struct passwd *user)
{
    struct arena arena = {0};
    bool applies = !strcmp(scrub_item(pam, PAM_SERVICE), "sshd") &&
                   forwarding_is_set_up(&arena, user->pw_name);

    arena_free(&arena);
    return applies;
}

bool forwarding_check(const struct passwd *user, struct error *err)
{
    struct message message;
    AUTO_CLOSE int socket = call_open(&message, DAEMON_MAY_FORWARD, err);

    message_put_number(&message, user->pw_uid);
    return socket >= 0 && call_ask(socket, &message, DAEMON_DONE, err);
}

/* As sshd will give the login's commands, which then find the same session. */
static string_list environment_of(pam_handle_t *pam, const struct passwd *user, struct arena *arena)
{
    string_list list = {0};

    scrub_variables(&list, pam, arena);
    variables_set(&list, arena, "HOME", user->pw_dir);
    variables_set(&list, arena, "USER", user->pw_name);
    variables_set(&list, arena, "LOGNAME", user->pw_name);
    if (!variables_get(&list, "PATH"))
        variables_set(&list, arena, "PATH", "/usr/local/bin:/usr/bin:/bin");
    VEC_PUSH(arena, &list, NULL);
    return list;
}

/* sshd has set the groups by now, and pam_group may have added to them. */
static bool become(const struct passwd *user)
{
    return (getgid() == user->pw_gid ||
            (initgroups(user->pw_name, user->pw_gid) == 0 && setgid(user->pw_gid) == 0)) &&
           setuid(user->pw_uid) == 0 && (chdir(user->pw_dir) == 0 || chdir("/") == 0);
}

/* In a grandchild, so that sshd has no child that it does not know. */
static bool start_holder(const struct passwd *user, const string_list *environment, int line,
                         int complaints)
{
    pid_t child = fork();

    if (child == 0 && fork() == 0 && setsid() >= 0 && dup2(line, STDIN_FILENO) >= 0 &&
        dup2(complaints, STDOUT_FILENO) >= 0 && dup2(complaints, STDERR_FILENO) >= 0 &&
        close_range(STDERR_FILENO + 1, ~0U, 0) == 0 && become(user))
        execle(user->pw_shell, "sbxsh", FORWARDING_FLAG, NULL, environment->items);
    if (child == 0)
        _exit(0);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return child > 0;
}

/* Returns the namespace, or -1. Of what the account's process says, only a descriptor is used. */
static int ask_holder(const struct passwd *user, const string_list *environment, int *line,
                      struct error *err)
{
    int pair[2] = {-1, -1};
    int ends[2] = {-1, -1};
    struct message message;
    char said[COMPLAINT_LIMIT] = "";

    bool started = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) == 0 &&
                   pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0 &&
                   start_holder(user, environment, pair[1], ends[1]);
    AUTO_CLOSE int complaints = ends[0];
    *line = pair[0];
    io_close(&pair[1]);
    io_close(&ends[1]);
    if (!started) {
        error_format(err, ERROR_FAULT, "cannot start a session to forward to: %m");
        return -1;
    }
    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){*line, POLLIN, 0}, 1, PATIENCE_MS)) == 1 &&
        message_receive(*line, &message, MSG_DONTWAIT) && message.fd >= 0)
        return message.fd;
    ssize_t length = read(complaints, said, sizeof(said) - 1);
    /* It goes to syslog and to a terminal. */
    for (ssize_t i = 0; i < length; i++)
        if (said[i] < ' ' || said[i] > '~')
            said[i] = ' ';
    error_format(err, ERROR_FAULT, "there is no session to forward to: %s",
                 *said ? said : "it gave no answer");
    return -1;
}

/* Every network of the host's own belongs to a user namespace that root has made. */
static bool is_accounts(int network, uid_t uid)
{
    AUTO_CLOSE int owner =
        ioctl(network, NS_GET_NSTYPE) == CLONE_NEWNET ? ioctl(network, NS_GET_USERNS) : -1;
    uid_t maker;

    return owner >= 0 && ioctl(owner, NS_GET_OWNER_UID, &maker) == 0 && maker == uid;
}

static bool open_gate(struct error *err)
{
    AUTO_CLOSE int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int gate = fcntl(root, F_DUPFD_CLOEXEC, FORWARDING_GATE_FD);

    return (gate == FORWARDING_GATE_FD && io_take(&gate) >= 0) ||
           error_set(err, "cannot open " FORWARDING_GATE "; check the limit on open files");
}

bool forwarding_confine(pam_handle_t *pam, const struct passwd *user, struct error *err)
{
    struct arena arena = {0};
    AUTO_CLOSE int line = -1;

    if (!enrolment_is_shell(user->pw_shell))
        return error_set(err, "the account's shell is not sbxsh; run sbxctl enroll again");
    if (!forwarding_check(user, err))
        return false;
    string_list environment = environment_of(pam, user, &arena);
    AUTO_CLOSE int network = ask_holder(user, &environment, &line, err);
    arena_free(&arena);
    if (network < 0)
        return false;
    if (!is_accounts(network, user->pw_uid))
        return error_set(err, "sbxsh gave back what is not a sandbox's network");
    if (setns(network, CLONE_NEWNET) < 0)
        return error_set(err, "cannot enter the session's network: %m");
    /* The line stays open for as long as this process, and so the login, lasts. */
    return open_gate(err) && io_take(&line) >= 0;
}
