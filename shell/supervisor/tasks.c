#include "shell/supervisor/tasks.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/fs/resolve.h"
#include "lib/wire/task.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FOLDER_LIMIT = 64 /* each session has limits of its own, so their number must have one */
};

static bool is_folder(struct arena *arena, const char *path)
{
    const char *real = path[0] == '/' ? resolve_folder(arena, path) : NULL;

    return real && !strcmp(real, path);
}

static bool has_room(struct tasks *tasks, struct session *session, const char *folder)
{
    if (string_list_has(&tasks->folders, folder))
        return true;
    if (tasks->folders.count == FOLDER_LIMIT)
        return false;
    VEC_PUSH(session->arena, &tasks->folders, arena_strdup(session->arena, folder));
    return true;
}

/*
 * Only a login account's rules are the same from any folder. For another, a new workspace would
 * leave relative denials and the outer project's settings behind.
 */
static const char *find_obstacle(struct tasks *tasks, struct session *session, struct arena *arena,
                                 const char *folder)
{
    const struct context *context = session->context;
    const char *workspace = context->plan.workspace;

    if (!context->policy.login_account)
        return "--workspace narrows a call from inside only for a login account; give it from "
               "outside";
    if (context->plan.narrowed)
        return "this session is narrowed already; give --workspace over ssh";
    if (!workspace || !is_folder(arena, folder) || !path_within(folder, workspace))
        return arena_printf(arena, "%.1000s is not a folder within the workspace", folder);
    if (!has_room(tasks, session, folder))
        return "this session has asked for 64 workspaces; give --workspace over ssh";
    return NULL;
}

static void add_flag(string_list *argv, struct arena *arena, const char *flag, const char *value)
{
    VEC_PUSH(arena, argv, arena_printf(arena, "%s=%s", flag, value));
}

/* The new call has all of this session's options that can restrict. */
static string_list make_argv(const struct session *session, struct arena *arena, const char *folder)
{
    const struct policy_sources *sources = &session->context->sources;
    string_list argv = {0};

    VEC_PUSH(arena, &argv, session->creator.self);
    VEC_EACH (settings, &sources->settings)
        add_flag(&argv, arena, "--settings", *settings);
    if (sources->setting_sources)
        add_flag(&argv, arena, "--setting-sources", sources->setting_sources);
    add_flag(&argv, arena, "--workspace", folder);
    VEC_PUSH(arena, &argv, "--norc");
    VEC_PUSH(arena, &argv, "-c");
    VEC_PUSH(arena, &argv, "exec \"$0\" " TASK_SERVER_FLAG);
    VEC_PUSH(arena, &argv, session->creator.self);
    VEC_PUSH(arena, &argv, NULL);
    return argv;
}

static void become_client(const struct session *session, struct arena *arena, const char *folder,
                          int socket, int errors)
{
    const struct policy_sources *sources = &session->context->sources;
    string_list argv = make_argv(session, arena, folder);
    string_list environment = string_list_copy(arena, &sources->environment);
    sigset_t none;

    VEC_PUSH(arena, &environment, NULL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (setsid() >= 0 && chdir(sources->folder) == 0 && dup2(socket, STDIN_FILENO) >= 0 &&
        dup2(errors, STDERR_FILENO) >= 0) {
        io_close_others(STDERR_FILENO + 1, NULL, 0);
        execve(argv.items[0], (char **)argv.items, (char **)environment.items);
    }
}

void tasks_start(struct tasks *tasks, struct session *session, int socket, struct message *message)
{
    struct arena arena = {0};
    const char *folder = message_get_text(message);
    struct stat info;

    if (message->type != TASK_START || fstat(message->fd, &info) < 0 || !S_ISFIFO(info.st_mode))
        return;
    const char *obstacle = find_obstacle(tasks, session, &arena, folder);
    pid_t pid = obstacle ? -1 : fork();
    /* The second fork leaves us no child to wait for. */
    if (pid == 0 && fork() == 0)
        become_client(session, &arena, folder, socket, message->fd);
    if (pid == 0)
        _exit(EXIT_FAULT);
    if (pid > 0)
        waitpid(pid, NULL, 0);
    else
        message_post(socket, TASK_REFUSED, obstacle ?: "cannot start a process; try again");
    arena_free(&arena);
}
