#include "shell/supervisor/mask_helper.h"

#include "lib/base/log.h"
#include "lib/base/variables.h"
#include "lib/fs/recorder.h"
#include "shell/supervisor/helper.h"

/* What helpers need to find their settings and the keyring. Other values mean other answers. */
static const char *const passed_names[] = {
    "HOME",
    "USER",
    "XDG_CONFIG_HOME",
    "XDG_CACHE_HOME",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "GH_CONFIG_DIR",
    "GH_TOKEN",
    "GITHUB_TOKEN",
};

static char *const *helpers_environment(struct arena *arena, const struct caller *caller)
{
    string_list variables = {0};

    for (size_t i = 0; i < COUNT_OF(passed_names); i++) {
        const char *value =
            recorder_variable(caller->recorder, &caller->environment, passed_names[i]);
        if (value)
            variables_set(&variables, arena, passed_names[i], value);
    }
    VEC_PUSH(arena, &variables, "PATH=" HELPER_PATH);
    VEC_PUSH(arena, &variables, "GIT_TERMINAL_PROMPT=0");
    VEC_PUSH(arena, &variables, "GIT_ASKPASS=");
    VEC_PUSH(arena, &variables, "GCM_INTERACTIVE=never");
    VEC_PUSH(arena, &variables, NULL);
    return (char *const *)variables.items;
}

char *mask_helper_ask(struct arena *arena, const struct caller *caller, const char *const *argv,
                      const char *input)
{
    char *output;
    enum helper_ending ending =
        helper_run(&output, arena, argv, helpers_environment(arena, caller), input);

    if (ending == HELPER_TOO_LONG)
        log_line("\"%s %s\" printed more than %d KiB, so this command lacks that login; check the "
                 "credential helper",
                 argv[0], argv[1], HELPER_OUTPUT_LIMIT >> 10);
    else if (ending == HELPER_LATE)
        log_line("\"%s %s\" gave no answer in %d seconds, so this command lacks that login; unlock "
                 "the keyring",
                 argv[0], argv[1], HELPER_SECONDS);
    return output;
}
