#include "shell/guard/exec_stop.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

enum {
    AT_SYSTEM_CALL = SIGTRAP | 0x80,
    FIRST_CALL = 2, /* see call_stops */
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

struct exec_stop exec_stop_await(struct trap *trap)
{
    struct __ptrace_syscall_info registers = {0};
    int status;

    /* PTRACE_INTERRUPT wakes the caller as a signal would. */
    trap->unrepeatable = true;
    trap_answer(trap, TRAP_CONTINUE);
    pid_t process = next_stop(&status);
    if (process && event_of(status) == PTRACE_EVENT_EXEC) {
        ptrace(PTRACE_GET_SYSCALL_INFO, process, sizeof(registers), &registers);
        return (struct exec_stop){.process = process, .stack = registers.stack_pointer};
    }
    if (process)
        detach(process, event_of(status) ? 0 : WSTOPSIG(status));
    return (struct exec_stop){0};
}

/* A tracee takes no other request while we listen to it. */
static void stop_listening(struct exec_stop *stop)
{
    if (stop->listens) {
        trace(PTRACE_INTERRUPT, stop->process, 0);
        next_stop(&(int){0});
    }
    stop->listens = false;
}

/*
 * Runs the process to its next stop, which is at its first system call at the latest. `status` is
 * that of the last stop, or 0; a signal that caused that is delivered. False once it has ended.
 */
static bool advance(struct exec_stop *stop, int *status)
{
    bool has_signal = !event_of(*status) && WSTOPSIG(*status) != AT_SYSTEM_CALL;

    trace(PTRACE_SYSCALL, stop->process, has_signal ? WSTOPSIG(*status) : 0);
    if (!next_stop(status))
        return false;
    stop->call_stops += WSTOPSIG(*status) == AT_SYSTEM_CALL;
    return true;
}

/* If SIGCONT takes the signal back meanwhile, the process is held at its first system call. */
void exec_stop_suspend(struct exec_stop *stop)
{
    stop_listening(stop);
    for (int status = 0; !stop->listens && stop->call_stops < FIRST_CALL && advance(stop, &status);)
        if (event_of(status) == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP)
            stop->listens = trace(PTRACE_LISTEN, stop->process, 0) == 0;
}

void exec_stop_release(struct exec_stop *stop)
{
    stop_listening(stop);
    detach(stop->process, 0);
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

void exec_stop_end(struct exec_stop *stop, int status)
{
    int last = 0;

    stop_listening(stop);
    do {
        /* A seccomp filter of the process's own could make the exit fail. */
        if (stop->call_stops > FIRST_CALL ||
            (stop->call_stops == FIRST_CALL && !turn_into_exit(stop->process, status)))
            kill(stop->process, SIGKILL);
    } while (advance(stop, &last));
}
