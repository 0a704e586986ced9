/* sbxctl: explains and manages sbxsh. */
#include "ctl/help.h"
#include "lib/base/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What follows "--" is another program's. */
static bool asks_for_help(char **words)
{
    for (; *words && strcmp(*words, "--") != 0; words++)
        if (!strcmp(*words, "--help") || !strcmp(*words, "-h"))
            return true;
    return false;
}

static int refuse_unknown(const char *name)
{
    const struct ctl_command *meant = ctl_command_nearest(name);

    if (meant)
        log_line("there is no command \"%s\"; did you mean %s?", name, meant->name);
    else
        log_line("there is no command \"%s\"; see sbxctl --help", name);
    return EXIT_USAGE;
}

static int dispatch(struct arena *arena, char **words)
{
    if (!words[0]) {
        help_overview(arena, stderr);
        return EXIT_USAGE;
    }
    if (!strcmp(words[0], "--version"))
        return puts("sbxctl " SBXSH_VERSION) < 0;
    bool help_first = !strcmp(words[0], "help") || asks_for_help((char *[]){words[0], NULL});
    const char *name = words[help_first];
    if (!name) {
        help_overview(arena, stdout);
        return EXIT_SUCCESS;
    }
    const struct ctl_command *command = ctl_command_find(name);
    if (!command)
        return refuse_unknown(name);
    if (help_first || asks_for_help(words + 1)) {
        help_command(arena, stdout, command);
        return EXIT_SUCCESS;
    }
    int status = command->run(arena, words + 1);
    if (status == EXIT_USAGE)
        help_usage(arena, stderr, command);
    return status;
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
