#include "shell/supervisor/create.h"

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/fs/resolve.h"
#include "lib/session/inheritance.h"
#include "lib/session/processes.h"
#include "lib/session/unit.h"
#include "lib/wire/daemon.h"
#include "shell/supervisor/supervisor.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* Without the account's folder the command still runs, as safe as ever. */
static void find_home(struct creation *creation, struct session *session)
{
    struct arena *arena = creation->arena;

    if (creation->context->sources.known_files)
        session->address.home =
            runtime_dir_path(arena, resolve_folder(arena, "/tmp") ?: "/tmp", session->creator.uid);
    else
        creation->isolated = true;
}

static void name_address(struct session *session, const char *place, const char *socket)
{
    struct address *address = &session->address;

    address->place = path_join(session->arena, address->home, place);
    address->socket = arena_printf(session->arena, "%s/%s.sock", address->place, socket);
}

/* Sets `supervisor` if a session runs. Otherwise we listen, and are to create it. */
static bool claim(struct session *session, const char *unit, int *supervisor, struct error *err)
{
    name_address(session, session->place_key, key_of_socket(session->arena, &session->key, unit));
    if (access(session->address.place, F_OK) < 0) {
        string_list lines = inheritance_take(&session->address, session->arena, session->workspace);
        VEC_EACH (line, &lines)
            log_line("%s", *line);
    }
    return address_claim(&session->address, supervisor, &session->listener, err) &&
           (*supervisor >= 0 || address_make_tmp(&session->address, session->arena, err));
}

static void give_up_address(struct session *session)
{
    if (session->listener >= 0)
        address_vacate(&session->address, session->arena, false);
    io_close(&session->listener);
}

/* Only sbxctl looks for an isolated session, so its socket can wait for the supervisor. */
static bool find(struct creation *creation, struct session *session, int *supervisor,
                 struct error *err)
{
    find_home(creation, session);
    /* Stopping a unit must not end what others run, so a session that cannot leave is its own. */
    if (creation->unit.counts && !creation->isolated) {
        if (!init_link_start(&session->init, false, err))
            return false;
        session->left_unit = unit_leave(creation->managed, session->init.pid);
        /* If init forked the spawner before it was moved, that is still here. */
        const char *here = unit_cgroup_of(session->arena, 0) ?: "";
        pid_list started = processes_below(session->arena, session->init.pid);
        VEC_EACH (pid, &started)
            if (session->left_unit && !strcmp(unit_cgroup_of(session->arena, *pid) ?: "", here))
                session->left_unit = unit_leave(creation->managed, *pid);
    }
    if (!creation->isolated &&
        !claim(session, session->left_unit ? NULL : creation->unit.task, supervisor, err)) {
        /* On a full disk a command must still be able to clear it. */
        if (errno != ENOSPC && errno != EDQUOT && errno != EROFS)
            return false;
        give_up_address(session);
        init_link_close(&session->init);
        creation->isolated = true;
    }
    session->isolated = creation->isolated;
    session->left_unit &= !session->isolated;
    session->of_unit = creation->unit.counts && !session->left_unit;
    if (session->isolated && session->address.home)
        name_address(session, session->id, session->id);
    return true;
}

static int fork_supervisor(const struct creation *creation, struct session *session,
                           struct error *err)
{
    int pair[2];
    sigset_t all;
    sigset_t before;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0) {
        error_format(err, ERROR_FAULT, "cannot make a socket: %m; check the limit on open files");
        return -1;
    }
    AUTO_CLOSE int ours = pair[0];
    AUTO_CLOSE int theirs = pair[1];
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        supervisor_run(session, creation->title, theirs);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (pid < 0) {
        error_format(err, ERROR_FAULT,
                     "cannot start the session: %m; check the limit on processes");
        return -1;
    }
    if (session->left_unit)
        unit_leave(creation->managed, pid);
    if (session->left_unit && session->proxy.pid > 0)
        unit_leave(creation->managed, session->proxy.pid);
    io_close(&session->listener);
    proxy_link_forget(&session->proxy);
    return io_take(&ours);
}

/* Init starts first, and makes its namespaces while we plan. */
static int create(struct creation *creation, struct session *session, struct error *err)
{
    const struct context *context = creation->context;

    if (session->init.socket < 0 && !init_link_start(&session->init, session->isolated, err))
        return -1;
    /* Our memory holds the variables that commands are spared, and soon the values to mask. */
    prctl(PR_SET_DUMPABLE, 0);
    briefing_start(&session->briefing, &context->sources, creation->managed);
    proxy_link_init(&session->proxy, session->arena, session->creator.programs, session->id,
                    &session->creator.environment);
    int supervisor = session_adopt(session, creation->context, err)
                         ? fork_supervisor(creation, session, err)
                         : -1;
    proxy_link_stop(&session->proxy);
    if (supervisor >= 0)
        creation->id = session->id;
    return supervisor;
}

int session_find_or_create(struct creation *creation, struct error *err)
{
    struct arena *arena = creation->arena;
    struct context *context = creation->context;
    const char *workspace = plan_find_anchor(arena, &context->policy, &context->caller, err);
    struct session session = {
        .arena = arena,
        .id = creation->managed->session ?: text_draw(arena, DAEMON_SESSION_DIGITS),
        .key = creation->key,
        .workspace = workspace ? arena_strdup(arena, workspace) : NULL,
        .release = creation->call->release,
        .creator = context->caller,
        .attributes = creation->call->attributes,
        .listener = -1,
        .init = {.socket = -1, .process = -1, .mounts = -1, .guard = {-1, -1}}};
    int supervisor = -1;

    creation->id = NULL;
    if (!workspace)
        return -1;
    session.creator.recorder = NULL;
    session.place_key =
        key_of_place(arena, &session.key, &context->sources, &context->policy, workspace);
    attributes_lift_limits(&session.attributes, true);
    if (find(creation, &session, &supervisor, err) && supervisor < 0)
        supervisor = create(creation, &session, err);
    attributes_lift_limits(&session.attributes, false);
    give_up_address(&session);
    init_link_close(&session.init);
    return supervisor;
}
