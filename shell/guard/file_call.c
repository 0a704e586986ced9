#include "shell/guard/file_call.h"

#include "lib/base/io.h"
#include "lib/base/proc.h"
#include "shell/guard/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

void files_await_handovers(struct files *files)
{
    thread_await_holders(&files->handovers);
}

void call_lock(struct file_call *call, bool exclusively)
{
    if (!call->locked)
        (exclusively ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&call->files->names);
    call->locked = true;
}

void call_unlock(struct file_call *call)
{
    if (call->locked)
        pthread_rwlock_unlock(&call->files->names);
    call->locked = false;
}

int call_read_path(struct file_call *call, struct operand *operand)
{
    char path[PATH_MAX];

    if (!operand->is_path || operand->path)
        return 0;
    int result = trap_read_text(call->trap, path, operand->address, sizeof(path));
    if (!result)
        operand->path = arena_strdup(&call->arena, path);
    return result;
}

int call_resolve(struct file_call *call, struct operand *operand, enum lookup_goal goal,
                 bool empty_is_descriptor, bool creates)
{
    const char *path = operand->path;

    place_close(&operand->place);
    if (!operand->is_path || (!*path && empty_is_descriptor))
        return lookup_descriptor(call->trap, operand->fd, &operand->place);
    if (*path && operand->start < 0 && (*path != '/' || (call->resolve & RESOLVE_IN_ROOT))) {
        operand->start = lookup_open_start(call->trap, operand->fd);
        if (operand->start < 0)
            return operand->start;
    }
    return lookup_place(
        call->trap,
        &(struct lookup){&call->arena, MAX(operand->start, -1), path, goal, creates, call->resolve},
        &operand->place);
}

int call_describe(struct file_call *call, const struct place *place, struct entry *entry)
{
    struct stat info = place->file >= 0 ? place->info : (struct stat){0};

    if (place->file < 0 && fstatat(place->folder, place->name, &info, AT_SYMLINK_NOFOLLOW) < 0 &&
        errno != ENOENT)
        return -errno;
    *entry = (struct entry){place_is_entry(place) ? place->folder : -1, place->name, NULL,
                            info.st_mode & S_IFMT};
    return place_path(call->trap, place, &call->arena, &entry->path);
}

/* The kernel applies it, and so also knows when a folder's default ACL takes its place. */
int call_take_umask(struct file_call *call)
{
    struct trap *trap = call->trap;
    int mask = caller_umask(trap->caller);

    if (mask >= 0 && trap->umask != (mode_t)mask) {
        trap->umask = (mode_t)mask;
        umask(trap->umask);
    }
    call->change.umask = trap->umask;
    return MIN(mask, 0);
}

struct bound_action {
    const struct file_call *call;
    call_action *action;
};

static long run_bound(void *data)
{
    const struct bound_action *bound = data;

    return bound->action(bound->call);
}

long call_run(struct file_call *call, call_action *action)
{
    if (!trap_is_current(call->trap))
        return -ESRCH;
    long result = nested_run(&call->files->nested, call->trap, run_bound,
                             &(struct bound_action){call, action});
    call->trap->unrepeatable = result >= 0;
    return result;
}

/* Makes a file with no name, which is gone again at once. */
static long try_writing(const struct file_call *call)
{
    AUTO_CLOSE int fd =
        openat(call->change.target.folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0);

    return fd < 0 ? -errno : 0;
}

static long judge_and_run(struct file_call *call, call_action *action, enum change_outcome *outcome)
{
    struct change *change = &call->change;
    long verdict = judge_before(&call->files->judge, change);

    if (verdict == JUDGE_DONE) {
        judge_record(&call->files->judge, change);
        *outcome = change->descriptor < 0 && change->result ? OUTCOME_FAILED : OUTCOME_JUDGED;
        call->trap->unrepeatable = true;
        return change->descriptor >= 0 ? io_take(&change->descriptor) : change->result;
    }
    if (verdict == JUDGE_WAIT)
        *outcome = OUTCOME_WAITS;
    if (verdict)
        return verdict == JUDGE_WAIT ? CALL_WAIT : verdict;
    long result = call_run(call, action);
    change->result = MIN(result, 0);
    *outcome = change->result ? OUTCOME_FAILED : OUTCOME_MADE;
    judge_after(&call->files->judge, change);
    judge_record(&call->files->judge, change);
    return result;
}

long call_change(struct file_call *call, enum change_kind kind, call_action *action)
{
    struct change *change = &call->change;

    change->kind = kind;
    change->thread = call->trap->caller->thread;
    change->process = call->trap->caller->process;
    change->is_barred =
        nested_binds(&call->files->nested, call->trap) && call_run(call, try_writing) < 0;
    const struct place *file = kind == CHANGE_LINK ? &call->source.place : &call->target.place;
    enum change_outcome outcome = OUTCOME_FAILED;
    struct kept_change kept;
    long result = backup_before(&call->files->backup, &kept, change, file, call->files->steps);
    if (!result)
        result = judge_and_run(call, action, &outcome);
    else if (result > 0)
        result = result == BACKUP_AGAIN ? CALL_AGAIN : 0;
    backup_after(&call->files->backup, &kept, change, outcome);
    return result;
}

long call_unlink(const struct file_call *call)
{
    const struct place *place = &call->target.place;

    return call_result(unlinkat(place->folder, place->spelled, call->change.flags));
}

long call_result(long returned)
{
    return returned < 0 ? -errno : returned;
}

bool is_on_read_only_mount(int fd)
{
    struct statvfs mount;

    return fstatvfs(fd, &mount) == 0 && (mount.f_flag & ST_RDONLY);
}

/* The guard's list of mounts has only those below its root. */
bool is_on_writable_mount_in_view(struct file_call *call)
{
    const char *mounts =
        proc_read(&call->arena, call->trap->context->processes.proc, "self/mountinfo");
    int file = call->target.place.file;
    struct statx info;

    return statx(file, "", AT_EMPTY_PATH, STATX_MNT_ID, &info) == 0 &&
           !is_on_read_only_mount(file) &&
           strstr(arena_printf(&call->arena, "\n%s", mounts),
                  arena_printf(&call->arena, "\n%llu ", info.stx_mnt_id));
}
