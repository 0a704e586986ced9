/*
 * LD_PRELOAD, GLIBC_TUNABLES, LOCPATH and their kin are for the command, and must not act outside
 * the sandbox. sbxsh is linked statically, so no loader reads them; this hides them from libc too.
 */
#include "shell/client/entry.h"

#include <unistd.h>

typedef int start_function(void *main, int argc, char **argv, void *init, void *fini,
                           void *loader_fini, void *stack_end);

/* The linker's --wrap puts ours in the place of libc's. */
start_function __real___libc_start_main, __wrap___libc_start_main;

/*
 * The kernel packs the arguments and variables end to end, so the byte before a variable is a NUL,
 * and one step back it reads as empty. This runs before relocation, and before there is a canary.
 */
__attribute__((no_stack_protector)) int __wrap___libc_start_main(void *main, int argc, char **argv,
                                                                 void *init, void *fini,
                                                                 void *loader_fini, void *stack_end)
{
    for (char **variable = argv + argc + 1; *variable; variable++)
        --*variable;
    return __real___libc_start_main(main, argc, argv, init, fini, loader_fini, stack_end);
}

string_list entry_environment(struct arena *arena)
{
    string_list variables = {0};

    for (char **variable = environ; *variable; variable++)
        VEC_PUSH(arena, &variables, *variable + 1);
    return variables;
}
