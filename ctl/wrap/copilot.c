/* Copilot's CLI runs the bash that COPILOT_BASH_PATH names. Old releases run /bin/bash. */
#include "ctl/wrap/launch.h"
#include "lib/command/plain_command.h"

#include <string.h>

#define OLDEST_VERSION "1.0.92" /* the oldest that was seen to obey the variable */
#define VERSION_LINE "GitHub Copilot CLI "
#define IN_HOST "in the session's host, which is another process"

static const struct detour detours[] = {
    {"--connect", IN_HOST},        {"--ahp", IN_HOST},
    {"--relay", IN_HOST},          {"--cloud", "on another machine"},
    {"app", "in the desktop app"}, {0},
};

/* Copilot keeps downloaded releases, and picks among them by these options. */
static const char *version_arguments(struct arena *arena, const string_list *given)
{
    const char *preferred = launch_value(given, "--prefer-version");

    return arena_printf(arena, "%s %s %s --version",
                        launch_option(given, "--no-auto-update") ? "--no-auto-update" : "",
                        preferred ? "--prefer-version" : "",
                        preferred ? words_quote(arena, preferred) : "");
}

static bool prepare(struct launch *launch, const struct mention *mention, struct error *err)
{
    if (!mention->found)
        return true;
    const char *version =
        launch_ask(launch, &harness_copilot, mention,
                   version_arguments(launch->arena, &mention->arguments), VERSION_LINE);
    if (version && strverscmp(version, OLDEST_VERSION) < 0)
        return error_set(err, "cannot confine a Copilot older than " OLDEST_VERSION
                              ", which may run /bin/bash whatever we set; update it");
    return true;
}

const struct harness harness_copilot = {
    .title = "Copilot",
    .program = "copilot",
    .package = "@github/copilot",
    .detours = detours,
    .valued = "-C --add-dir -p --prompt -i --interactive --agent -n --name -r --resume --log-dir "
              "--plugin-dir --attachment",
    .listing = "",
    .prepare = prepare,
};
