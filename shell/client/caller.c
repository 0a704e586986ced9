#include "shell/client/caller.h"

#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/base/variables.h"
#include "lib/fs/resolve.h"
#include "lib/policy/flags.h"
#include "lib/policy/parse/file.h"
#include "lib/session/address.h"
#include "shell/client/entry.h"
#include "shell/supervisor/call.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

bool caller_describe(struct caller *caller, struct arena *arena, struct error *err)
{
    char path[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", path, sizeof(path));

    if (length <= 0)
        return error_set(err, "cannot read /proc/self/exe: %m; mount /proc");
    *caller = (struct caller){.uid = geteuid(),
                              .gid = getegid(),
                              .self = arena_strndup(arena, path, (size_t)length),
                              .environment = entry_environment(arena)};
    caller->programs =
        path_join(arena, path_parent(arena, path_parent(arena, caller->self)), "libexec/sbxsh");
    return true;
}

static bool move(struct caller *caller, struct arena *arena, const char *folder)
{
    if (chdir(folder) < 0)
        return false;
    variables_set(&caller->environment, arena, "PWD", folder);
    return true;
}

/* A fault in the policy, or a workspace that is missing, is reported when the plan is made. */
static void enter_workspace(struct caller *caller, const struct policy_sources *sources,
                            struct arena *arena, const char *here)
{
    const char *first = NULL;
    struct policy policy;
    struct error ignored;

    if (!policy_load_managed(&policy, arena, sources->managed, &sources->account, &ignored))
        return;
    VEC_EACH (root, &policy.workspaces) {
        const char *path = root->text[0] == '~'
                               ? arena_printf(arena, "%s%s", policy.home, root->text + 1)
                               : root->text;
        const char *real = resolve_folder(arena, path);
        if (real && path_within(here, real))
            return;
        first = first ? first : path;
    }
    if (first)
        move(caller, arena, first);
}

/* The supervisor reads settings again and again, and has none of our descriptors. */
static void inline_settings(string_list *arguments, struct arena *arena)
{
    VEC_EACH (argument, arguments) {
        struct error ignored; /* loading the policy meets the same fault, and reports it */
        bool is_ours = !strcmp(*argument, "/dev/stdin") || path_within(*argument, "/dev/fd") ||
                       path_within(*argument, "/proc/self");
        const char *text = is_ours ? policy_file_read(arena, *argument, &ignored) : NULL;
        text = text ? text_skip_mark(text) : "";
        if (text[strspn(text, " \t\r\n")] == '{')
            *argument = text;
    }
}

bool caller_locate(struct caller *caller, struct invocation *call, struct arena *arena,
                   string_list *hints, struct error *err)
{
    char here[PATH_MAX] = "/";
    bool closed = getcwd(here, sizeof(here)) && access(here, X_OK) < 0 && errno == EACCES;

    /* su keeps root's folder, which bash would get by without. */
    if (closed && move(caller, arena, "/"))
        VEC_PUSH(
            arena, hints,
            arena_printf(arena, "this account cannot enter %s, so the command ran in /", here));
    if (call->sources.account.login && !call->has_command && !call->script)
        enter_workspace(caller, &call->sources, arena, closed ? "/" : here);
    if (!policy_locate(&call->sources, arena, caller->environment, err))
        return false;
    struct error fault;
    const char *home = runtime_dir_path(arena, "/tmp", caller->uid);
    if (runtime_dir_prepare(home, &fault))
        call->sources.known_files = path_join(arena, home, KNOWN_FILES_NAME);
    else if (!call->isolated)
        VEC_PUSH(arena, hints,
                 arena_printf(arena, "this command had a session of its own: %s", fault.text));
    inline_settings(&call->sources.settings, arena);
    inline_settings(&call->sources.untrusted_settings, arena);
    call_fill_caller(caller, arena, call);
    return true;
}
