#include "shell/guard/exec_stop.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

enum {
    AT_SYSTEM_CALL = SIGTRAP | 0x80
};

static long trace(enum __ptrace_request request, pid_t process, long data)
{
    return ptrace(request, process, NULL, data);
}

bool exec_stop_seize(struct trap *trap)
{
    pid_t thread = (pid_t)trap->request.pid;

    if (TEMP_FAILURE_RETRY(trace(PTRACE_SEIZE, thread,
                                 PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD)) <
        0)
        return false;
    /* If execve fails, this stops the caller on its way back. If not, the exec's stop clears it. */
    trace(PTRACE_INTERRUPT, thread, 0);
    return true;
}

/* A thread of the guard traces one caller at a time, whose id an exec may change. 0 once it ends.
 */
static pid_t next_stop(int *status)
{
    pid_t process = (pid_t)TEMP_FAILURE_RETRY(waitpid(-1, status, __WALL | __WNOTHREAD));

    return process > 0 && WIFSTOPPED(*status) ? process : 0;
}

static int event_of(int status)
{
    return status >> 16;
}

/* A tracee that has been killed cannot be let go, and its parent waits until we have reaped it. */
static void detach(pid_t process, int signal)
{
    if (trace(PTRACE_DETACH, process, signal) < 0)
        TEMP_FAILURE_RETRY(waitpid(-1, NULL, __WALL | __WNOTHREAD));
}

pid_t exec_stop_await(struct trap *trap)
{
    int status;

    /* PTRACE_INTERRUPT wakes the caller as a signal would. */
    trap->unrepeatable = true;
    trap_answer(trap, TRAP_CONTINUE);
    pid_t process = next_stop(&status);
    if (!process || event_of(status) == PTRACE_EVENT_EXEC)
        return process;
    detach(process, event_of(status) ? 0 : WSTOPSIG(status));
    return 0;
}

void exec_stop_release(pid_t process)
{
    detach(process, 0);
}

/* For a process that is stopped on its way into a system call. */
static bool turn_into_exit(pid_t process, int status)
{
#if defined(__x86_64__) || defined(__aarch64__)
    struct user_regs_struct registers;
    struct iovec set = {&registers, sizeof(registers)};

    if (ptrace(PTRACE_GETREGSET, process, NT_PRSTATUS, &set) < 0 ||
        set.iov_len != sizeof(registers))
        return false;
#ifdef __x86_64__
    registers.orig_rax = SYS_exit_group;
    registers.rdi = (unsigned)status;
#else
    registers.regs[0] = (unsigned)status;
    if (ptrace(PTRACE_SETREGSET, process, NT_ARM_SYSTEM_CALL,
               &(struct iovec){&(int){SYS_exit_group}, sizeof(int)}) < 0)
        return false;
#endif
    return ptrace(PTRACE_SETREGSET, process, NT_PRSTATUS, &set) == 0;
#else
    (void)process, (void)status;
    return false;
#endif
}

/* The first stop is the return from execve, and the second the program's first system call. */
void exec_stop_end(pid_t process, int status)
{
    int stop = 0;

    for (int calls = 0, signal = 0;;) {
        trace(PTRACE_SYSCALL, process, signal);
        if (!next_stop(&stop))
            return;
        bool is_call = WSTOPSIG(stop) == AT_SYSTEM_CALL;
        signal = is_call || event_of(stop) ? 0 : WSTOPSIG(stop);
        calls += is_call;
        /* A seccomp filter of the process's own could make the exit fail. */
        if (is_call && (calls > 2 || (calls == 2 && !turn_into_exit(process, status))))
            kill(process, SIGKILL);
    }
}
