/* sbxctl reload: has the daemon read the managed policy now, and says whether it took it. */
#include "lib/base/log.h"
#include "lib/managed/call.h"
#include "policyd/ctl/command.h"

#include <stdio.h>
#include <stdlib.h>

static int run(struct arena *arena, char **words)
{
    struct daemon_state state;
    struct error err;

    (void)arena;
    if (words[0])
        return EXIT_USAGE;
    if (!call_for_state(&state, DAEMON_RELOAD, &err)) {
        log_line("%s", err.text);
        return EXIT_FAILURE;
    }
    if (state.fault[0]) {
        log_line("%s", state.fault);
        log_line(state.has_policy ? "the last good policy stays in force"
                                  : "enrolled accounts can run nothing until this is corrected");
        return EXIT_FAILURE;
    }
    puts("The managed policy is in force.");
    return EXIT_SUCCESS;
}

CTL_COMMAND(reload, "", "have sbxpolicyd read the managed policy now", run);
