#include "shell/guard/guard.h"

#include "backends/confine/namespaces.h"
#include "backends/confine/privileges.h"
#include "lib/base/events.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/plan/transfer.h"
#include "lib/wire/blob.h"
#include "lib/wire/message.h"
#include "shell/guard/files.h"
#include "shell/guard/pool.h"
#include "shell/guard/programs.h"
#include "shell/guard/sockets.h"
#include "shell/guard/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Init asks, with a descriptor. The guard answers each request with a number: 0 or an errno. */
enum guard_message {
    GUARD_LISTENER = 1, /* a socket on which it comes */
    GUARD_RULES,        /* in a blob */
    GUARD_HISTORY,      /* these two are not answered; see backup.h */
    GUARD_WORKSPACE,
    GUARD_ANSWER,
};

enum {
    RULES_LIMIT = 256 * 1024 * 1024,
    STOP_MS = 5000,
};

struct guard {
    struct trap_context context;
    enum unix_sockets unix_sockets;
    struct sockets sockets;
    struct files files;
    int events;
};

static long dispatch(struct trap *trap, void *data)
{
    struct guard *guard = data;
    bool is_socket_call = sockets_handles(trap);
    bool sends = guard->unix_sockets == UNIX_GUARDED;
    long result = trap_use(trap, is_socket_call && sends ? GUARD_TO_SEND : GUARD_TO_REACH);

    if (result || (result = trap_find_caller(trap)))
        return result;
    if (programs_handles(trap)) {
        trap_expect_delay(trap, false);
        return programs_answer(guard->files.steps, trap);
    }
    if (is_socket_call)
        return sockets_answer(&guard->sockets, trap);
    result = files_answer(&guard->files, trap);
    if (sends && trap->request.data.nr == SYS_bind && !result)
        sockets_note_bound(&guard->sockets, trap);
    return result;
}

static void raise_limit(unsigned kind)
{
    struct rlimit limit;

    if (getrlimit(kind, &limit) == 0)
        setrlimit(kind, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* Fails with errno. */
static bool prepare(struct guard *guard, const struct guard_setup *setup, int socket)
{
    int kept[] = {socket, setup->root, setup->proc, setup->supervisor[GUARD_EVENTS],
                  setup->supervisor[GUARD_TALK]};
    struct utsname kernel;

    prctl(PR_SET_NAME, "sbxsh-guard");
    io_close_others(0, kept, COUNT_OF(kept));
    io_fill_standard(O_CLOEXEC);
    bool entered = namespaces_enter_root(setup->root, &(struct error){0});
    close(setup->root);
    raise_limit(RLIMIT_NOFILE);
    raise_limit(RLIMIT_FSIZE);
    if (!entered || !thread_prepare() || uname(&kernel) < 0 ||
        !process_table_open(&guard->context.processes, setup->proc))
        return false;
    guard->context.processes.is_in_view = setup->shows_proc;
    guard->context.loses_answers = trap_loses_answers(kernel.release, kernel.version);
    files_start(&guard->files, &guard->context.processes);
    guard->files.judge.plan = *setup->plan;
    guard->files.steps = guard->files.judge.steps =
        steps_start(&guard->context.processes, setup->supervisor);
    return (setup->unix_sockets == UNIX_FREE ||
            sockets_start(&guard->sockets, setup->unix_sockets == UNIX_FENCED)) &&
           privileges_for_guard(setup->unix_sockets == UNIX_GUARDED ? GUARD_TO_FIND_SOCKETS
                                                                    : GUARD_TO_REACH);
}

/* Fails with errno. */
static bool take_rules(struct guard *guard, int blob)
{
    struct arena arena = {0};
    struct codec codec = {.arena = &arena, .in = blob_read(&arena, blob, RULES_LIMIT, NULL)};
    string_list unix_sockets = {0};
    string_list devices = {0};

    if (codec.in) {
        size_t memory_limit = codec_number(&codec, 0, SIZE_MAX);
        codec_texts(&codec, &unix_sockets);
        if (guard->unix_sockets != UNIX_FREE && !codec.broken)
            sockets_update(&guard->sockets, &unix_sockets, memory_limit);
        codec_texts(&codec, &devices);
        files_note_devices(&guard->files, &devices);
        struct history_terms history = {0};
        history_terms_transfer(&codec, &history);
        if (codec_number(&codec, 0, true))
            judge_update(&guard->files.judge, &codec);
        if (!codec.broken)
            backup_update(&guard->files.backup, &history);
        errno = EBADMSG;
    }
    arena_free(&arena);
    return codec.in && !codec.broken;
}

/* Returns an errno, or 0. */
static int handle(struct guard *guard, struct message *request)
{
    AUTO_CLOSE int fd = request->fd;

    if (request->type == GUARD_RULES)
        return take_rules(guard, fd) ? 0 : errno;
    if (!message_receive(fd, request, 0))
        return errno;
    AUTO_CLOSE int listener = request->fd;
    if (!pool_start(listener, &guard->context, &guard->events, dispatch, guard))
        return errno;
    io_take(&listener);
    return 0;
}

/* Returns whether init is still there. `fault` is why the guard could not start, or 0. */
static bool serve_init(struct guard *guard, int socket, int fault)
{
    struct message request;

    if (!message_receive(socket, &request, 0))
        return false;
    if (request.type != GUARD_HISTORY && request.type != GUARD_WORKSPACE)
        return message_send_number(socket, GUARD_ANSWER,
                                   (uint32_t)(fault ? fault : handle(guard, &request)), -1);
    if (!fault)
        backup_take_folder(&guard->files.backup, request.fd, request.type == GUARD_WORKSPACE);
    return true;
}

static _Noreturn void run(const struct guard_setup *setup, int socket)
{
    struct guard guard = {.context.births = PTHREAD_MUTEX_INITIALIZER,
                          .unix_sockets = setup->unix_sockets,
                          .events = -1};
    int fault = prepare(&guard, setup, socket) ? 0 : errno ? errno : EIO;

    for (;;) {
        struct pollfd ready[] = {{socket, POLLIN, 0},
                                 {guard.events, POLLIN, 0},
                                 {fault ? -1 : setup->supervisor[GUARD_TALK], POLLIN, 0}};
        if (poll(ready, COUNT_OF(ready), -1) < 0 && errno != EINTR)
            _exit(1);
        if (ready[2].revents && !steps_receive(guard.files.steps))
            break;
        if (ready[1].revents)
            events_serve(guard.events);
        if (ready[0].revents && !serve_init(&guard, socket, fault))
            break;
    }
    if (!fault)
        backup_stop(&guard.files.backup);
    _exit(0);
}

#define REMEDY "check the limits on processes and open files"

bool guard_start(struct guard_link *link, const struct guard_setup *setup, struct error *err)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(err, "cannot start the guard: %m; " REMEDY);
    *link = (struct guard_link){.socket = pair[0], .pid = fork()};
    if (link->pid == 0)
        run(setup, pair[1]);
    io_close(&pair[1]);
    if (link->pid < 0)
        io_close(&link->socket);
    return link->pid > 0 || error_set(err, "cannot start the guard: %m; " REMEDY);
}

static bool ask(struct guard_link *link, enum guard_message type, int fd, struct error *err)
{
    link->unanswered++;
    return (fd >= 0 && message_send_number(link->socket, type, 0, fd)) ||
           error_set(err, "cannot set up the guard: %m; " REMEDY);
}

bool guard_await(struct guard_link *link, struct error *err)
{
    struct message answer;

    for (; link->unanswered; link->unanswered--)
        if (!message_receive(link->socket, &answer, 0) ||
            (errno = (int)message_get_number(&answer)))
            return error_set(err, "cannot set up the guard: %m; " REMEDY);
    return true;
}

bool guard_take(struct guard_link *link, int socket, struct error *err)
{
    return ask(link, GUARD_LISTENER, socket, err);
}

/* If it cannot be opened, backup_before says so at the first change. */
static void send_folder(const struct guard_link *link, enum guard_message type, int host,
                        const char *path)
{
    AUTO_CLOSE int folder = path ? path_open(host, path, O_PATH | O_DIRECTORY) : -1;

    message_send_number(link->socket, type, 0, folder);
}

bool guard_update(struct guard_link *link, const struct plan *plan, int host, size_t memory_limit,
                  struct error *err)
{
    struct arena arena = {0};
    struct codec codec = {.arena = &arena};
    string_list unix_sockets =
        plan->host_sockets ? (string_list){(const char *[]){"/"}, 1, 1} : plan->unix_sockets;
    string_list devices = {0};

    VEC_EACH (step, &plan->steps)
        if (step->kind == STEP_DEVICE || step->kind == STEP_TERMINALS)
            VEC_PUSH(&arena, &devices, step->path);
    codec_number(&codec, memory_limit, SIZE_MAX);
    codec_texts(&codec, &unix_sockets);
    codec_texts(&codec, &devices);
    struct history_terms history = plan->history;
    history_terms_transfer(&codec, &history);
    if (history.is_on) {
        send_folder(link, GUARD_HISTORY, host, history.folder);
        send_folder(link, GUARD_WORKSPACE, host, history.workspace);
    }
    if (codec_number(&codec, link->has_rules, true))
        judge_encode(&codec, plan);
    link->has_rules = true;
    const char *text = codec_finish(&codec);
    AUTO_CLOSE int blob = blob_make(text, strlen(text));
    arena_free(&arena);
    return ask(link, GUARD_RULES, blob, err);
}

void guard_stop(const struct guard_link *link)
{
    if (link->socket >= 0 && shutdown(link->socket, SHUT_WR) == 0)
        poll(&(struct pollfd){link->socket, POLLIN, 0}, 1, STOP_MS);
}
