#include "shell/init/init.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/wire/init.h"
#include "lib/wire/message.h"
#include "shell/exec/request.h"
#include "shell/init/job_table.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Placeholders go with the session, and must be gone two seconds after its last process. */
    IDLE_MS = 1000,
    /* For what an isolated shell leaves at work, such as the tee in `make > >(tee log)`. */
    STRAGGLER_GRACE_MS = 100,
};

struct keeper {
    struct arena arena;
    bool isolated;
    int steward;
    int children; /* a signalfd */
    struct sandbox sandbox;
    struct roster roster;
    bool busy;   /* it has another process */
    long end_at; /* 0 while no end is in sight */
};

static bool tell_steward(const struct keeper *keeper, enum keeper_message type, uint32_t number,
                         int fd, struct error *err)
{
    return message_send_number(keeper->steward, type, number, fd) ||
           error_set(err, "cannot report from the sandbox: %m; check the limit on open files");
}

static bool pass_listeners(struct keeper *keeper, struct error *err)
{
    VEC_EACH (listener, &keeper->sandbox.network.listeners) {
        AUTO_CLOSE int fd = io_take(&listener->fd);
        if (!tell_steward(keeper, KEEPER_LISTENER, listener->kind, fd, err))
            return false;
    }
    return tell_steward(keeper, KEEPER_BUILT, 0, -1, err);
}

static void close_founders_own(const struct founding *founding, struct arena *arena)
{
    descriptor_list kept = {0};

    VEC_PUSH(arena, &kept, founding->socket);
    VEC_PUSH(arena, &kept, founding->steward);
    VEC_PUSH(arena, &kept, founding->mounts);
    VEC_EACH (one, &founding->command->descriptors.list)
        VEC_PUSH(arena, &kept, one->fd);
    io_close_others(STDERR_FILENO + 1, kept.items, kept.count);
}

static bool prepare_process(struct keeper *keeper, const struct founding *founding,
                            struct error *err)
{
    const struct inheritance *inheritance = &founding->command->inheritance;
    rlim_t most = inheritance->limits[RLIMIT_NOFILE].rlim_max;
    sigset_t child;

    close_founders_own(founding, &keeper->arena);
    /* Each folder with a placeholder takes a descriptor. */
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    umask(0);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&inheritance->ignored, number) == 1)
            signal(number, SIG_DFL);
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    keeper->children = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
    return (keeper->children >= 0 && setsid() >= 0) ||
           error_set(err, "cannot start the sandbox's first process: %m; check the limit on "
                          "open files");
}

static bool begin(struct keeper *keeper, const struct founding *founding, struct error *err)
{
    struct member *first = roster_add(&keeper->roster, founding->socket);
    const struct identity identity = {founding->uid, founding->gid, founding->mounts};

    first->command = *founding->command;
    keeper->busy =
        prepare_process(keeper, founding, err) &&
        sandbox_build(&keeper->sandbox, &keeper->arena, &founding->command->plan, &identity, err) &&
        pass_listeners(keeper, err) && roster_start(&keeper->roster, first, true, err);
    return keeper->busy;
}

/* Returns whether the session goes on. An idle one that does not fit has no reason to. */
static bool take_command(struct keeper *keeper, int socket)
{
    struct roster *roster = &keeper->roster;
    struct member *member = roster_add(roster, socket);
    plan_list running = roster_plans(roster, &member->arena);
    struct error err;

    if (!request_receive(socket, &member->command, &member->arena, &err)) {
        roster_remove(roster, member, &err);
        return true;
    }
    if (!sandbox_adapt(&keeper->sandbox, &member->command.plan, &running, !keeper->busy)) {
        if (keeper->busy)
            roster_remove(roster, member, NULL);
        return keeper->busy;
    }
    if (roster_start(roster, member, !keeper->busy, &err)) {
        keeper->busy = true;
        keeper->end_at = 0;
    } else {
        roster_remove(roster, member, &err);
    }
    return true;
}

static void reap(struct keeper *keeper)
{
    struct signalfd_siginfo signals[4];
    bool tidy = false;
    int status;
    pid_t pid;

    while (read(keeper->children, signals, sizeof(signals)) > 0)
        continue;
    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
        struct member *member = roster_reap(&keeper->roster, pid, status);
        tidy = member != NULL;
        if (member && keeper->isolated) {
            keeper->end_at = clock_now() + STRAGGLER_GRACE_MS;
        } else if (member) {
            sandbox_tidy(&keeper->sandbox);
            roster_tell(&keeper->roster, member);
            roster_remove(&keeper->roster, member, NULL);
        }
    }
    if (pid == 0 || !keeper->busy)
        return;
    if (!tidy && !keeper->isolated)
        sandbox_tidy(&keeper->sandbox);
    keeper->busy = keeper->isolated;
    keeper->end_at = clock_now() + (keeper->isolated || keeper->sandbox.view.full ? 0 : IDLE_MS);
}

/* While no process runs the covers are left alone: the host may be removing the workspace. */
static bool serve(struct keeper *keeper, struct error *err)
{
    struct sandbox *sandbox = &keeper->sandbox;
    struct message message;

    while (!keeper->end_at || clock_until(keeper->end_at)) {
        struct pollfd events[] = {{keeper->steward, POLLIN, 0},
                                  {keeper->children, POLLIN, 0},
                                  {sandbox->events, POLLIN, 0},
                                  {keeper->busy ? sandbox->watch.fd : -1, POLLIN, 0}};
        int timeout = keeper->busy ? watch_timeout(&sandbox->watch) : -1;
        if (keeper->end_at && (timeout < 0 || timeout > clock_until(keeper->end_at)))
            timeout = clock_until(keeper->end_at);
        if (poll(events, COUNT_OF(events), timeout) < 0 && errno != EINTR)
            return error_set(err, "cannot wait for the command: %m");
        if (events[1].revents)
            reap(keeper);
        if (events[2].revents)
            events_serve(sandbox->events);
        if (keeper->busy && !watch_serve(&sandbox->watch, err))
            return error_set(err, "ended the session, as a protection was lost: %s", err->text);
        roster_tell(&keeper->roster, NULL);
        if (events[0].revents && !message_receive(keeper->steward, &message, 0) && errno != EBADMSG)
            return error_set(err, "the session was ended from outside, and the command with it");
        if (events[0].revents && message.fd >= 0 && !take_command(keeper, message.fd))
            break;
    }
    return true;
}

static void end(struct keeper *keeper, const struct error *err)
{
    struct roster *roster = &keeper->roster;

    /* As pid 1 of our own namespace, this reaches the sandbox's processes and no others. */
    if (getpid() == 1)
        kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
    if (keeper->busy) {
        sandbox_tidy(&keeper->sandbox);
        roster_tell(roster, roster->members.count ? roster->members.items[0] : NULL);
    }
    sandbox_remove(&keeper->sandbox);
    VEC_EACH (member, &roster->members)
        if (err)
            message_post_error((*member)->socket, KEEPER_FAILED, err);
}

void keeper_run(const struct founding *founding)
{
    struct keeper keeper = {.isolated = founding->isolated, .steward = founding->steward};
    struct error err;

    keeper.roster = (struct roster){.sandbox = &keeper.sandbox, .arena = &keeper.arena};
    end(&keeper, begin(&keeper, founding, &err) && serve(&keeper, &err) ? NULL : &err);
    /* Nobody waits for the exit, in which the kernel takes its time over inotify and namespaces. */
    publish_stop(&keeper.sandbox.publisher);
    close(keeper.steward);
    VEC_EACH (member, &keeper.roster.members)
        close((*member)->socket);
    _exit(0);
}
