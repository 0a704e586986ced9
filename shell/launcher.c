/*
 * bin/sbxsh: sets the environment aside and starts the main program. LD_PRELOAD, GLIBC_TUNABLES and
 * their kin are for the command, and must not act outside the sandbox. Even a static libc reads
 * some of them, so this program has none.
 */
#include "shell/launcher.h"

#include "lib/base/error.h"

#include <linux/fcntl.h>
#include <linux/limits.h>
#include <stddef.h>
#include <sys/syscall.h>

#if defined(__x86_64__)
__asm__(".globl _start\n_start: mov %rsp, %rdi\n call launch");

static long call_kernel(long number, long first, long second, long third, long fourth)
{
    register long r10 __asm__("r10") = fourth;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
}
#elif defined(__aarch64__)
__asm__(".globl _start\n_start: mov x0, sp\n bl launch");

static long call_kernel(long number, long first, long second, long third, long fourth)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = first;
    register long x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third;
    register long x3 __asm__("x3") = fourth;

    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
}
#else
#error "sbxsh supports x86-64 and arm64"
#endif

#define MAIN_PROGRAM "/" LAUNCHER_PROGRAMS "/" LAUNCHER_MAIN

_Noreturn void launch(long *stack);

static size_t length_of(const char *text)
{
    size_t length = 0;

    while (text[length])
        length++;
    return length;
}

/* Returns the place after the NUL. */
static char *copy(char *to, const char *from)
{
    while ((*to++ = *from++))
        continue;
    return to;
}

static _Noreturn void fail(const char *message)
{
    call_kernel(SYS_write, 2, (long)message, (long)length_of(message), 0);
    for (;;)
        call_kernel(SYS_exit_group, EXIT_FAULT, 0, 0, 0);
}

static void find_main_program(char *path)
{
    long end = call_kernel(SYS_readlinkat, AT_FDCWD, (long)"/proc/self/exe", (long)path, PATH_MAX);

    if (end <= 0 || end >= PATH_MAX)
        fail("sbxsh: cannot read /proc/self/exe to find its own files; mount /proc\n");
    for (int slashes = 0; slashes < 2 && end > 0;)
        slashes += path[--end] == '/';
    copy(path + end, MAIN_PROGRAM);
}

/* The kernel leaves argc, the arguments, NULL, the variables and NULL on the stack. */
void launch(long *stack)
{
    char **arguments = (char **)(stack + 1);
    char **variables = arguments + stack[0] + 1;
    char path[PATH_MAX + sizeof(MAIN_PROGRAM)];
    size_t size = 1;

    for (char **variable = variables; *variable; variable++)
        size += length_of(*variable) + 2;
    /* The kernel keeps the environment within a quarter of the stack's limit. */
    char *room = __builtin_alloca(size);
    for (char **variable = variables; *variable; variable++) {
        const char *text = *variable;
        *variable = room;
        *room++ = LAUNCHER_PREFIX;
        room = copy(room, text);
    }
    find_main_program(path);
    call_kernel(SYS_execve, (long)path, (long)arguments, (long)variables, 0);
    fail("sbxsh: cannot start .." MAIN_PROGRAM " from its own folder; install sbxsh again, or "
         "shrink a very large environment\n");
}
