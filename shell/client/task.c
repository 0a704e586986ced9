#include "shell/client/task.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/base/variables.h"
#include "lib/fs/resolve.h"
#include "lib/plan/masker.h"
#include "lib/plan/snapshot.h"
#include "lib/wire/blob.h"
#include "lib/wire/message.h"
#include "lib/wire/task.h"
#include "shell/exec/command.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BLOB_LIMIT = 16 << 20,
    STANDARD_DESCRIPTORS = 3,
};

static const int passed_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};

static const char *current_folder(struct arena *arena)
{
    char path[PATH_MAX];

    return getcwd(path, sizeof(path)) ? arena_strdup(arena, path) : "/";
}

const char *task_find_folder(const struct invocation *call, const string_list *environment,
                             struct arena *arena)
{
    const char *asked = call->sources.workspace;
    const char *variable = variables_get(environment, "SBXSH_WORKSPACE");
    struct policy policy;
    struct plan plan;
    struct error ignored;

    /* Under a harness the variable is inherited, and says only where that one began. */
    if ((!asked && !variable) || !snapshot_read(&policy, &plan, arena, &ignored) ||
        !plan.workspace || (!asked && !policy.login_account))
        return NULL;
    const char *path = path_join(arena, current_folder(arena), asked ?: variable);
    const char *real = resolve_folder(arena, path) ?: path;
    return path_within(real, plan.workspace) && strcmp(real, plan.workspace) != 0 ? real : NULL;
}

static bool send_list(int socket, enum task_message type, uint32_t number, const string_list *list)
{
    AUTO_CLOSE int blob = blob_make_list(list);

    return blob >= 0 && message_send_number(socket, type, number, blob);
}

static bool send_command(int socket, const string_list *argv, const string_list *environment,
                         struct arena *arena)
{
    string_list texts = {0};
    mode_t mask = umask(0);

    umask(mask);
    VEC_PUSH(arena, &texts, current_folder(arena));
    VEC_EACH (entry, environment)
        VEC_PUSH(arena, &texts, *entry);
    for (int fd = 0; fd < STANDARD_DESCRIPTORS; fd++)
        if (!message_send_number(socket, TASK_DESCRIPTOR, (uint32_t)fd, fd))
            return false;
    return send_list(socket, TASK_ARGUMENTS, 0, argv) && send_list(socket, TASK_RUN, mask, &texts);
}

static int connect_for(const char *folder, int errors)
{
    const struct sockaddr_un address = {AF_UNIX, TASK_SOCKET};
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    struct message message;

    message_start(&message, TASK_START);
    message_put_text(&message, folder);
    message.fd = errors;
    return fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
                   message_send(fd, &message, 0)
               ? io_take(&fd)
               : -1;
}

static int catch_signals(const int *numbers, size_t count)
{
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < count; i++)
        sigaddset(&set, numbers[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_CLOEXEC);
}

/* Returns false at the end of the pipe. */
static bool copy_errors(int errors)
{
    char bytes[PIPE_BUF];
    ssize_t length = read(errors, bytes, sizeof(bytes));

    if (length > 0)
        io_write_all(STDERR_FILENO, bytes, (size_t)length);
    return length > 0;
}

/* The sbxsh outside closes the pipe last, after its notes. */
static int await_end(int socket, int errors, struct error *err)
{
    AUTO_CLOSE int signals = catch_signals(passed_signals, COUNT_OF(passed_signals));
    struct pollfd events[] = {{socket, POLLIN, 0}, {errors, POLLIN, 0}, {signals, POLLIN, 0}};
    struct signalfd_siginfo signal;
    struct message message;
    int status = -1;

    error_format(err, ERROR_FAULT, "the command did not run to its end in that workspace");
    while ((events[0].fd >= 0 || events[1].fd >= 0) && poll(events, COUNT_OF(events), -1) >= 0) {
        if (events[2].revents && read(signals, &signal, sizeof(signal)) > 0)
            message_post_number(socket, TASK_SIGNAL, signal.ssi_signo);
        if (events[1].revents && !copy_errors(errors))
            events[1].fd = -1;
        if (!events[0].revents)
            continue;
        bool got = message_receive(socket, &message, 0);
        if (got && message.type == TASK_ENDED)
            status = (int)message_get_number(&message);
        else if (got)
            error_format(err, ERROR_REFUSED, "%s", message_get_text(&message));
        events[0].fd = -1;
    }
    return status;
}

int task_run(const char *folder, const string_list *argv, const string_list *environment,
             struct arena *arena, struct error *err)
{
    int ends[2] = {-1, -1};
    bool has_pipe = io_fill_standard(0) && pipe2(ends, O_CLOEXEC) == 0;
    AUTO_CLOSE int errors = ends[0];
    AUTO_CLOSE int socket = has_pipe ? connect_for(folder, ends[1]) : -1;

    io_close(&ends[1]);
    if (socket < 0 || (!send_command(socket, argv, environment, arena) && errno != EPIPE &&
                       errno != ECONNRESET)) {
        error_format(err, ERROR_FAULT,
                     "cannot ask for a session in %s: %m; give --workspace from outside", folder);
        return -1;
    }
    return await_end(socket, errors, err);
}

struct task {
    int descriptors[STANDARD_DESCRIPTORS];
    string_list argv;
    string_list texts;
    mode_t mask;
};

static bool receive_task(struct task *task, struct arena *arena)
{
    struct message message;

    while (message_receive(STDIN_FILENO, &message, 0)) {
        AUTO_CLOSE int fd = message.fd;
        uint32_t number = message_get_number(&message);
        if (message.type == TASK_DESCRIPTOR && number < STANDARD_DESCRIPTORS)
            task->descriptors[number] = io_take(&fd);
        else if (!blob_read_list(message.type == TASK_RUN ? &task->texts : &task->argv, arena, fd,
                                 BLOB_LIMIT))
            return false;
        task->mask = number;
        if (message.type == TASK_RUN)
            return task->texts.count && task->argv.count;
    }
    return false;
}

/* Each session has placeholders of its own, and its own settings for git. */
static bool belongs_to_session(const char *entry)
{
    return strstr(entry, MASK_PLACEHOLDER_START) || text_starts_with(entry, "GIT_CONFIG_");
}

static int become_command(const struct task *task, const char *shell, const string_list *own,
                          struct arena *arena)
{
    string_list environment = {0};
    struct error err;
    sigset_t none;

    for (size_t i = 1; i < task->texts.count; i++)
        if (!belongs_to_session(task->texts.items[i]))
            VEC_PUSH(arena, &environment, task->texts.items[i]);
    VEC_EACH (entry, own)
        if (belongs_to_session(*entry) && strchr(*entry, '='))
            variables_set(&environment, arena, variables_name(arena, *entry),
                          strchr(*entry, '=') + 1);
    variables_unset(&environment, "SBXSH_WORKSPACE");
    for (int fd = 0; fd < STANDARD_DESCRIPTORS; fd++)
        dup2(task->descriptors[fd], fd);
    umask(task->mask);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0);
    if (chdir(task->texts.items[0]) < 0)
        error_format(&err, ERROR_FAULT, "cannot enter %s in that workspace's session: %m",
                     task->texts.items[0]);
    else
        command_exec(shell, task->argv, environment, arena, &err);
    return error_report(&err);
}

int task_serve(const char *shell, const string_list *environment, struct arena *arena)
{
    AUTO_CLOSE int children = catch_signals((int[]){SIGCHLD}, 1);
    struct pollfd events[] = {{STDIN_FILENO, POLLIN, 0}, {children, POLLIN, 0}};
    struct task task = {.descriptors = {-1, -1, -1}};
    struct signalfd_siginfo signal;
    struct message message;
    int status;

    pid_t pid = children >= 0 && receive_task(&task, arena) ? fork() : -1;
    if (pid == 0)
        _exit(become_command(&task, shell, environment, arena));
    if (pid < 0)
        return EXIT_FAULT;
    setpgid(pid, pid);
    for (int fd = 0; fd < STANDARD_DESCRIPTORS; fd++)
        io_close(&task.descriptors[fd]);
    while (waitpid(pid, &status, WNOHANG) != pid) {
        if (poll(events, COUNT_OF(events), -1) < 0 ||
            (events[1].revents && read(children, &signal, sizeof(signal)) < 0) ||
            !events[0].revents)
            continue;
        bool is_there = message_receive(STDIN_FILENO, &message, 0);
        kill(-pid, is_there ? (int)message_get_number(&message) : SIGKILL);
        events[0].fd = is_there ? STDIN_FILENO : -1;
    }
    message_post_number(STDIN_FILENO, TASK_ENDED, (uint32_t)status);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
