/* sbxctl: explains and manages sbxsh. */
#include "ctl/command.h"
#include "lib/base/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The linker gathers each CTL_COMMAND between these. */
extern const struct ctl_command *const __start_ctl_commands[] __attribute__((weak));
extern const struct ctl_command *const __stop_ctl_commands[] __attribute__((weak));

#define EACH_COMMAND(each)                                             \
    for (const struct ctl_command *const *each = __start_ctl_commands; \
         each != __stop_ctl_commands; each++)

static void describe(FILE *out, const char *lead, const struct ctl_command *command)
{
    fprintf(out, "%ssbxctl %s%s%s\n      %s\n", lead, command->name,
            command->arguments[0] ? " " : "", command->arguments, command->summary);
}

static int show_help(FILE *out, int status)
{
    fputs("usage:\n", out);
    EACH_COMMAND (each)
        describe(out, "  ", *each);
    return status;
}

static int dispatch(struct arena *arena, char **words)
{
    if (!words[0])
        return show_help(stderr, EXIT_USAGE);
    if (!strcmp(words[0], "--help") || !strcmp(words[0], "help"))
        return show_help(stdout, EXIT_SUCCESS);
    if (!strcmp(words[0], "--version"))
        return puts("sbxctl " SBXSH_VERSION) < 0;
    EACH_COMMAND (each) {
        if (strcmp(words[0], (*each)->name) != 0)
            continue;
        bool asks = words[1] && !strcmp(words[1], "--help");
        int status = asks ? EXIT_SUCCESS : (*each)->run(arena, words + 1);
        if (asks || status == EXIT_USAGE)
            describe(asks ? stdout : stderr, "usage: ", *each);
        return status;
    }
    log_line("there is no command \"%s\"; see sbxctl --help", words[0]);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    struct arena arena = {0};

    log_set_program("sbxctl");
    int status = dispatch(&arena, argv + (argc > 0));
    if (fflush(stdout) != 0 || ferror(stdout)) {
        log_line("cannot write the output: %m");
        status = EXIT_FAULT;
    }
    arena_free(&arena);
    return status;
}
