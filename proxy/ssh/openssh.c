#include "proxy/ssh/openssh.h"

#include "lib/base/digest.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/policy/schema/git_records.h"
#include "lib/wire/blob.h"

#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define SYSTEM_KNOWN_HOSTS "/etc/ssh/ssh_known_hosts"

enum {
    SAID_SIZE = 400
};

string_list openssh_known_hosts(struct arena *arena, bool enrolled)
{
    const struct passwd *user = enrolled ? NULL : getpwuid(getuid());
    string_list files = {0};

    VEC_PUSH(arena, &files, SYSTEM_KNOWN_HOSTS);
    if (user)
        VEC_PUSH(arena, &files, path_join(arena, user->pw_dir, ".ssh/known_hosts"));
    return files;
}

struct program {
    const char *const *argv;
    const char *variable; /* one for its environment, or NULL */
    int input;
    int passed;    /* a descriptor that it keeps, or -1 */
    bool is_agent; /* it stays, and says on stdout when it is ready */
};

static _Noreturn void become(const struct program *program, int output)
{
    const char *const environment[] = {"SSH_ASKPASS_REQUIRE=never", program->variable, NULL};

    /* The agent's stderr stays on /dev/null: nobody reads what it says later. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && dup2(program->input, STDIN_FILENO) >= 0 &&
        dup2(output, program->is_agent ? STDOUT_FILENO : STDERR_FILENO) >= 0 &&
        (program->passed < 0 || fcntl(program->passed, F_SETFD, 0) == 0)) {
        alarm(program->is_agent ? 0 : OPENSSH_PATIENCE_SECONDS);
        execvpe(program->argv[0], (char *const *)program->argv, (char *const *)environment);
    }
    dprintf(output, "cannot run %s: %m; install openssh-client\n", program->argv[0]);
    _exit(EXIT_FAULT);
}

/* Starts it, and waits for the agent's first words or for all of ssh-add's. Returns -1 with errno.
 */
static pid_t run(const struct program *program, char said[static SAID_SIZE])
{
    int ends[2];
    size_t length = 0;

    said[0] = '\0';
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    AUTO_CLOSE int output = ends[0];
    pid_t pid = fork();
    if (pid == 0)
        become(program, ends[1]);
    io_close(&ends[1]);
    while (pid > 0 && !(program->is_agent && length) &&
           poll(&(struct pollfd){output, POLLIN, 0}, 1, OPENSSH_PATIENCE_SECONDS * 1000) == 1) {
        ssize_t got = read(output, said + length, SAID_SIZE - 1 - length);
        if (got <= 0)
            break;
        length += (size_t)got;
    }
    said[length] = '\0';
    said[strcspn(said, "\r\n")] = '\0';
    return pid;
}

/* Every sandbox has a /dev/shm of its own, and systemd leaves it writable for the daemon's unit. */
static bool start_agent(struct openssh_agent *agent, struct arena *arena, struct error *err)
{
    char *folder = mkdtemp(arena_strdup(arena, "/dev/shm/sbxsh-ssh.XXXXXX"))
                       ?: mkdtemp(arena_strdup(arena, "/tmp/sbxsh-ssh.XXXXXX"));
    char said[SAID_SIZE];

    if (!folder)
        return error_set(err, "cannot make a folder for ssh-agent in /dev/shm or /tmp: %m");
    const char *path = path_join(arena, folder, "agent");
    /* -P with no pattern: it loads no library for a smartcard. */
    const char *const argv[] = {"ssh-agent", "-D", "-s", "-P", "", "-a", path, NULL};
    pid_t pid = run(&(struct program){argv, .passed = -1, .is_agent = true}, said);
    *agent = (struct openssh_agent){pid, .socket_file = open(path, O_PATH | O_CLOEXEC)};
    unlink(path);
    rmdir(folder);
    return agent->socket_file >= 0 ||
           error_set(err, "%s", *said ? said : "ssh-agent did not start");
}

static const char *address_of(const struct openssh_agent *agent, struct arena *arena)
{
    return arena_printf(arena, "/proc/self/fd/%d", agent->socket_file);
}

/* OpenSSH takes no CRLF and no byte order mark, and wants the final line end that a store drops. */
static int make_key_file(const char *key, struct arena *arena)
{
    char *text = arena_alloc(arena, strlen(key) + 1);
    size_t length = 0;

    for (const char *at = text_skip_mark(key); *at; at++)
        if (*at != '\r')
            text[length++] = *at;
    text[length++] = '\n';
    AUTO_CLOSE int file = blob_make(text, length);
    explicit_bzero(text, length);
    return file >= 0 && lseek(file, 0, SEEK_SET) == 0 ? io_take(&file) : -1;
}

static bool explain(const char *said, const char *destination, const string_list *known_hosts,
                    struct error *err)
{
    if (strstr(said, "No host keys"))
        return error_set(err, "no host key of %s is known; add it to %s",
                         ssh_destination_host(destination),
                         known_hosts->items[known_hosts->count - 1]);
    if (strstr(said, "passphrase"))
        return error_set(err, "it has a passphrase, which nobody is there to type");
    if (strstr(said, "option -- "))
        return error_set(err, "destination constraints need OpenSSH 8.9 or later");
    return error_set(err, "ssh-add does not take it: %s", said);
}

static bool add_key(const struct openssh_agent *agent, const char *key, const char *destination,
                    const string_list *known_hosts, struct arena *arena, struct error *err)
{
    AUTO_CLOSE int file = make_key_file(key, arena);
    const char *argv[10] = {"ssh-add", "-q"};
    size_t count = 2;
    char said[SAID_SIZE];
    int status = -1;

    if (*destination) {
        VEC_EACH (path, known_hosts)
            argv[count++] = arena_printf(arena, "-H%s", *path);
        argv[count++] = arena_printf(arena, "-h%s", destination);
    }
    argv[count] = "-";
    const char *variable = arena_printf(arena, "SSH_AUTH_SOCK=%s", address_of(agent, arena));
    pid_t pid = file < 0
                    ? -1
                    : run(&(struct program){argv, variable, file, agent->socket_file, false}, said);
    if (pid < 0)
        return error_set(err, "cannot run ssh-add: %m");
    waitpid(pid, &status, 0);
    return status == 0 || explain(said, destination, known_hosts, err);
}

static const char *digest_of(const char *key, const char *destination,
                             const string_list *known_hosts, struct arena *arena)
{
    struct digest digest;

    digest_start(&digest);
    digest_text(&digest, key);
    digest_text(&digest, destination);
    VEC_EACH (path, known_hosts) {
        struct stat info = {0};
        stat(*path, &info);
        digest_value(&digest, info.st_ino);
        digest_value(&digest, info.st_size);
        digest_value(&digest, info.st_ctim);
    }
    return digest_name(&digest, arena, sizeof((struct openssh_agent){0}.digest) - 1);
}

static int connect_to(const struct openssh_agent *agent, struct arena *arena)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof(address.sun_path), "%s", address_of(agent, arena));
    return fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 ? io_take(&fd)
                                                                                     : -1;
}

int openssh_connect(struct openssh_agent *agent, const char *key, const char *destination,
                    const string_list *known_hosts, struct error *err)
{
    struct arena arena = {0};
    const char *digest = digest_of(key, destination, known_hosts, &arena);
    int fd = strcmp(agent->digest, digest) ? -1 : connect_to(agent, &arena);

    if (fd < 0) {
        openssh_stop(agent);
        if (start_agent(agent, &arena, err) &&
            add_key(agent, key, destination, known_hosts, &arena, err) &&
            (fd = connect_to(agent, &arena)) < 0)
            error_format(err, ERROR_FAULT, "cannot reach ssh-agent: %m");
    }
    if (fd < 0)
        openssh_stop(agent);
    else
        snprintf(agent->digest, sizeof(agent->digest), "%s", digest);
    arena_free(&arena);
    return fd;
}

void openssh_stop(struct openssh_agent *agent)
{
    if (agent->pid > 0) {
        kill(agent->pid, SIGKILL);
        waitpid(agent->pid, NULL, 0);
        io_close(&agent->socket_file);
    }
    *agent = (struct openssh_agent){0};
}
