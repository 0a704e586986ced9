#include "ctl/learn/trace.h"

#include "lib/base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    NONE = -1,
    ATTEMPT_LIMIT = 100000,
    OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
              PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL,
};

/* The numbers are those of arguments. A call with two paths has two rows. */
static const struct call {
    unsigned long number;
    enum access access;
    int folder, path, flags;
} calls[] = {
    {SYS_openat, ACCESS_READ, 0, 1, 2},          {SYS_newfstatat, ACCESS_READ, 0, 1, NONE},
    {SYS_statx, ACCESS_READ, 0, 1, NONE},        {SYS_faccessat, ACCESS_READ, 0, 1, NONE},
    {SYS_faccessat2, ACCESS_READ, 0, 1, NONE},   {SYS_execve, ACCESS_READ, NONE, 0, NONE},
    {SYS_chdir, ACCESS_READ, NONE, 0, NONE},     {SYS_mkdirat, ACCESS_MAKE, 0, 1, NONE},
    {SYS_mknodat, ACCESS_WRITE, 0, 1, NONE},     {SYS_unlinkat, ACCESS_REMOVE, 0, 1, NONE},
    {SYS_renameat, ACCESS_REMOVE, 0, 1, NONE},   {SYS_renameat, ACCESS_WRITE, 2, 3, NONE},
    {SYS_renameat2, ACCESS_REMOVE, 0, 1, NONE},  {SYS_renameat2, ACCESS_WRITE, 2, 3, NONE},
    {SYS_linkat, ACCESS_WRITE, 2, 3, NONE},      {SYS_symlinkat, ACCESS_WRITE, 1, 2, NONE},
    {SYS_truncate, ACCESS_WRITE, NONE, 0, NONE}, {SYS_fchmodat, ACCESS_WRITE, 0, 1, NONE},
    {SYS_utimensat, ACCESS_WRITE, 0, 1, NONE},
#ifdef SYS_open
    {SYS_open, ACCESS_READ, NONE, 0, 1},         {SYS_creat, ACCESS_WRITE, NONE, 0, NONE},
    {SYS_stat, ACCESS_READ, NONE, 0, NONE},      {SYS_lstat, ACCESS_READ, NONE, 0, NONE},
    {SYS_access, ACCESS_READ, NONE, 0, NONE},    {SYS_mkdir, ACCESS_MAKE, NONE, 0, NONE},
    {SYS_unlink, ACCESS_REMOVE, NONE, 0, NONE},  {SYS_rmdir, ACCESS_REMOVE, NONE, 0, NONE},
    {SYS_rename, ACCESS_REMOVE, NONE, 0, NONE},  {SYS_rename, ACCESS_WRITE, NONE, 1, NONE},
    {SYS_link, ACCESS_WRITE, NONE, 1, NONE},     {SYS_symlink, ACCESS_WRITE, NONE, 1, NONE},
    {SYS_chmod, ACCESS_WRITE, NONE, 0, NONE},
#endif
};

/* The kernel reports a call's arguments only as it begins. */
struct thread {
    pid_t id;
    struct __ptrace_syscall_info call;
};

struct tracer {
    struct arena *arena;
    attempt_list *attempts;
    VEC(struct thread) threads; /* those that are in a call */
    void *seen;                 /* for tsearch: the access and path of each attempt */
};

static int compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

static void add(struct tracer *tracer, enum access access, const char *folder, const char *name)
{
    char key[2 * PATH_MAX + 2];

    snprintf(key, sizeof(key), "%c%s%s%s", '0' + access, folder, folder[0] ? "/" : "", name);
    if (tracer->attempts->count == ATTEMPT_LIMIT || tfind(key, &tracer->seen, compare))
        return;
    const char *kept = arena_strdup(tracer->arena, key);
    tsearch(kept, &tracer->seen, compare);
    VEC_PUSH(tracer->arena, tracer->attempts, (struct attempt){access, kept + 1, false});
}

static void note(struct tracer *tracer, const struct thread *thread, const struct call *call)
{
    const uint64_t *arguments = thread->call.entry.args;
    int fd = call->folder == NONE ? AT_FDCWD : (int)arguments[call->folder];
    bool writes = call->flags != NONE && arguments[call->flags] & (O_WRONLY | O_RDWR | O_CREAT);
    char name[PATH_MAX] = "";
    char folder[PATH_MAX] = "";
    char link[sizeof("/proc/-2147483648/fd/-2147483648")];

    /* The read stops short at the end of a mapping. */
    if (process_vm_readv(thread->id, &(struct iovec){name, sizeof(name) - 1}, 1,
                         &(struct iovec){(void *)arguments[call->path], sizeof(name) - 1}, 1,
                         0) <= 0 ||
        !name[0])
        return;
    if (fd == AT_FDCWD)
        snprintf(link, sizeof(link), "/proc/%d/cwd", thread->id);
    else
        snprintf(link, sizeof(link), "/proc/%d/fd/%d", thread->id, fd);
    if (name[0] == '/' || (readlink(link, folder, sizeof(folder) - 1) > 0 && folder[0] == '/'))
        add(tracer, writes ? ACCESS_WRITE : call->access, folder, name);
}

static struct thread take_thread(struct tracer *tracer, pid_t id)
{
    VEC_EACH (thread, &tracer->threads)
        if (thread->id == id) {
            struct thread found = *thread;
            *thread = tracer->threads.items[--tracer->threads.count];
            return found;
        }
    return (struct thread){0};
}

static void on_call(struct tracer *tracer, pid_t id)
{
    struct thread before = take_thread(tracer, id);
    struct thread now = {.id = id};

    if (ptrace(PTRACE_GET_SYSCALL_INFO, id, sizeof(now.call), &now.call) <= 0)
        return;
    if (now.call.op == PTRACE_SYSCALL_INFO_ENTRY) {
        VEC_PUSH(tracer->arena, &tracer->threads, now);
        return;
    }
    int64_t cause = -now.call.exit.rval;
    if (before.id &&
        (cause == EROFS || cause == EACCES || cause == ENOENT || cause == EBUSY || cause == EXDEV))
        for (size_t i = 0; i < COUNT_OF(calls); i++)
            if (calls[i].number == before.call.entry.nr)
                note(tracer, &before, &calls[i]);
}

static void resume(struct tracer *tracer, pid_t id, int status)
{
    long signal = WSTOPSIG(status);
    int event = status >> 16;

    if (signal == (SIGTRAP | 0x80))
        on_call(tracer, id);
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP)
        ptrace(PTRACE_LISTEN, id, 0, 0);
    else
        ptrace(PTRACE_SYSCALL, id, 0, event || signal & 0x80 ? 0 : signal);
}

/* Waits for the tracer, and runs nothing if that fails to attach. */
static void run_when_traced(char **argv, int output, const int gate[2])
{
    char go;

    close(gate[1]);
    if (read(gate[0], &go, 1) == 1 && dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(output, STDERR_FILENO) >= 0) {
        execv(argv[0], argv);
        log_line("cannot run %s: %m", argv[0]);
    }
    _exit(EXIT_FAULT);
}

static void keep(void *key)
{
    (void)key;
}

bool trace_run(attempt_list *attempts, struct arena *arena, char **argv, int output,
               struct error *err)
{
    struct tracer tracer = {.arena = arena, .attempts = attempts};
    int gate[2];
    int status;

    pid_t child = pipe2(gate, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0)
        return error_set(err, "cannot start the command: %m");
    if (child == 0)
        run_when_traced(argv, output, gate);
    bool attached = (ptrace(PTRACE_SEIZE, child, 0, OPTIONS) == 0 && write(gate[1], "", 1) == 1) ||
                    error_set(err, "cannot trace the command: %m; kernel.yama.ptrace_scope must be "
                                   "0 or 1");
    close(gate[0]);
    close(gate[1]);
    /* Ctrl-C ends the command, and what was seen so far counts. */
    signal(SIGINT, SIG_IGN);
    for (pid_t id; (id = waitpid(-1, &status, __WALL)) > 0;) {
        if (WIFSTOPPED(status))
            resume(&tracer, id, status);
        else if (id == child)
            break;
        else
            take_thread(&tracer, id);
    }
    tdestroy(tracer.seen, keep);
    return attached;
}
