/* sbxctl suspend and sbxctl resume. The marker that refuses logins is also the freezer's journal.
 */
#include "ctl/suspend.h"

#include "ctl/admin.h"
#include "ctl/command.h"
#include "ctl/freezer.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/daemon/enrolment.h"
#include "lib/daemon/folders.h"
#include "lib/daemon/places.h"

#include <bsd/libutil.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    JOURNAL_LIMIT = 64 << 20
};

static const char *marker_of(struct arena *arena, uid_t uid)
{
    return arena_printf(arena, SUSPENDED_FOLDER "/%u", uid);
}

static bool find_account(uid_t *uid, const char *name, struct error *err)
{
    const struct passwd *user = getpwnam(name);

    if (geteuid() != 0)
        return error_set(err, "only root can suspend or resume an account");
    *uid = user ? user->pw_uid : 0;
    return user || error_set(err, "there is no user %s", name);
}

static bool suspend_account(struct arena *arena, const char *name, struct error *err)
{
    AUTO_CLOSE int folder = -1;
    uid_t uid;

    if (!find_account(&uid, name, err))
        return false;
    if (enrolment_of(uid) == ENROLMENT_NONE)
        return error_set(err, "%s is not enrolled, so sbxsh cannot hold it", name);
    if (!folder_make(&folder, SUSPENDED_FOLDER, FOLDER_PUBLIC, err))
        return false;
    AUTO_CLOSE int marker =
        flopen(marker_of(arena, uid), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (marker < 0)
        return error_set(err, "cannot write %s: %m", marker_of(arena, uid));
    struct frozen frozen = freezer_freeze(arena, uid, marker);
    admin_record(arena, "suspend", name, name);
    if (frozen.missed)
        return error_set(err,
                         "%s can start nothing new, but some of its processes could not be frozen; "
                         "end them with sbxctl kill --user %s",
                         name, name);
    printf("suspended %s: its logins are refused, and %ld processes are frozen\n", name,
           frozen.processes);
    if (frozen.signalled)
        log_line("no cgroup could freeze %ld of them, so they got SIGSTOP; a process that has set "
                 "a timer to send SIGCONT runs on",
                 frozen.signalled);
    return true;
}

bool suspend_lift(struct arena *arena, uid_t uid, struct error *err)
{
    const char *path = marker_of(arena, uid);
    AUTO_CLOSE int marker = flopen(path, O_RDWR | O_CLOEXEC);
    char *journal = marker < 0 ? NULL : io_read_file(arena, AT_FDCWD, path, JOURNAL_LIMIT, NULL);

    if (!journal)
        return errno == ENOENT || error_set(err, "cannot read %s: %m", path);
    if (!freezer_thaw(arena, uid, journal))
        return error_set(err, "cannot thaw a cgroup that %s names: %m", path);
    return unlink(path) == 0 || error_set(err, "cannot remove %s: %m", path);
}

static bool resume_account(struct arena *arena, const char *name, struct error *err)
{
    uid_t uid;

    if (!find_account(&uid, name, err))
        return false;
    if (!enrolment_is_suspended(uid)) {
        printf("%s is not suspended\n", name);
        return true;
    }
    admin_record(arena, "resume", name, name);
    if (!suspend_lift(arena, uid, err))
        return false;
    printf("resumed %s\n", name);
    return true;
}

static int run(struct arena *arena, char **words,
               bool (*act)(struct arena *, const char *, struct error *))
{
    struct error err;

    if (!words[0] || words[0][0] == '-' || words[1])
        return EXIT_USAGE;
    if (act(arena, words[0], &err))
        return EXIT_SUCCESS;
    log_line("%s", err.text);
    return EXIT_FAILURE;
}

static int suspend(struct arena *arena, char **words)
{
    return run(arena, words, suspend_account);
}

static int resume(struct arena *arena, char **words)
{
    return run(arena, words, resume_account);
}

CTL_COMMAND(suspend, "USER", "freeze an account's processes, and refuse its logins", suspend);
CTL_COMMAND(resume, "USER", "let a suspended account go on", resume);
