#include "shell/guard/files.h"

#include "backends/confine/filter/filter.h"
#include "lib/base/io.h"
#include "lib/base/landlock_abi.h"
#include "lib/history/request.h"
#include "shell/guard/backup_requests.h"
#include "shell/guard/files_attributes.h"
#include "shell/guard/files_names.h"
#include "shell/guard/files_open.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * A system call's arguments, a letter for each:
 *
 *     d p   the target's descriptor and path       D P   the source's
 *     f     flags                                  v     the first value that the handler reads
 */
static const struct form {
    int number;
    int flags; /* that the call implies */
    const char *arguments;
    long (*answer)(struct file_call *call);
} forms[] = {
    {SYS_openat, 0, "dpfv", answer_open},
    {SYS_unlinkat, 0, "dpf", answer_unlink},
    {SYS_mkdirat, 0, "dpv", answer_mkdir},
    {SYS_renameat, 0, "DPdp", answer_rename},
    {SYS_renameat2, 0, "DPdpf", answer_rename},
    {SYS_openat2, 0, "dpv", answer_openat2},
    {SYS_truncate, 0, "pv", answer_truncate},
    {SYS_mknodat, 0, "dpv", answer_mknod},
    {SYS_symlinkat, 0, "Pdp", answer_symlink},
    {SYS_linkat, 0, "DPdpf", answer_link},
    {SYS_bind, 0, "Dv", answer_bind},
    {SYS_fchmod, 0, "dv", answer_chmod},
    {SYS_fchmodat, 0, "dpv", answer_chmod},
    {CALL_FCHMODAT2, 0, "dpvf", answer_chmod},
    {SYS_fchown, 0, "dv", answer_chown},
    {SYS_fchownat, 0, "dpv-f", answer_chown},
    {SYS_utimensat, 0, "dpvf", answer_utimensat},
    {SYS_setxattr, 0, "pv", answer_setxattr},
    {SYS_lsetxattr, AT_SYMLINK_NOFOLLOW, "pv", answer_setxattr},
    {SYS_fsetxattr, 0, "dv", answer_setxattr},
    {SYS_removexattr, 0, "pv", answer_removexattr},
    {SYS_lremovexattr, AT_SYMLINK_NOFOLLOW, "pv", answer_removexattr},
    {SYS_fremovexattr, 0, "dv", answer_removexattr},
    {SYS_ioctl, 0, "dv", answer_ioctl},
#ifdef SYS_open /* newer architectures have only the forms above */
    {SYS_open, 0, "pfv", answer_open},
    {SYS_creat, O_CREAT | O_WRONLY | O_TRUNC, "pv", answer_open},
    {SYS_unlink, 0, "p", answer_unlink},
    {SYS_rmdir, AT_REMOVEDIR, "p", answer_unlink},
    {SYS_mkdir, 0, "pv", answer_mkdir},
    {SYS_rename, 0, "Pp", answer_rename},
    {SYS_mknod, 0, "pv", answer_mknod},
    {SYS_symlink, 0, "Pp", answer_symlink},
    {SYS_link, 0, "Pp", answer_link},
    {SYS_chmod, 0, "pv", answer_chmod},
    {SYS_chown, 0, "pv", answer_chown},
    {SYS_lchown, AT_SYMLINK_NOFOLLOW, "pv", answer_chown},
    {SYS_utime, 0, "pv", answer_utime},
    {SYS_utimes, 0, "pv", answer_utimes},
    {SYS_futimesat, 0, "dpv", answer_utimes},
#endif
};

void files_start(struct files *files, const struct process_table *processes)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

    *files = (struct files){.nested = NESTED_NONE,
                            .fences_truncation = abi >= ABI_TRUNCATE,
                            .names = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                            .handovers = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
    judge_start(&files->judge, processes);
    backup_start(&files->backup, &files->judge, &files->handovers);
}

void files_note_devices(struct files *files, const string_list *paths)
{
    struct stat info;

    if (files->granted_devices.count)
        return;
    VEC_EACH (path, paths)
        if (stat(*path, &info) == 0)
            VEC_PUSH(&files->arena, &files->granted_devices, info);
}

static void take_arguments(struct file_call *call, const struct form *form)
{
    const __u64 *argument = call->trap->request.data.args;

    call->target = call->source =
        (struct operand){.fd = AT_FDCWD, .start = -1, .place = PLACE_NONE};
    call->flags = form->flags;
    for (const char *letter = form->arguments; *letter; letter++, argument++) {
        struct operand *operand = *letter == 'D' || *letter == 'P' ? &call->source : &call->target;
        if (*letter == 'd' || *letter == 'D') {
            operand->fd = (int)*argument;
        } else if (*letter == 'p' || *letter == 'P') {
            operand->address = *argument;
            operand->is_path = true;
        } else if (*letter == 'f') {
            call->flags = (int)*argument;
        } else if (*letter == 'v') {
            call->values = argument;
        }
    }
}

static void release(struct operand *operand)
{
    place_close(&operand->place);
    io_close(&operand->start);
}

static long answer(struct files *files, struct trap *trap, const struct form *form)
{
    struct file_call call = {.files = files, .trap = trap};
    long result;

    take_arguments(&call, form);
    do {
        call.change =
            (struct change){.source.folder = -1, .descriptor = -1, .memo = call.change.memo};
        result = form->answer(&call);
        call_unlock(&call);
        if (result == CALL_WAIT) {
            result = judge_wait(&files->judge, &call.change, trap) ?: CALL_AGAIN;
            backup_waited(&files->backup);
        }
    } while (result == CALL_AGAIN);
    release(&call.target);
    release(&call.source);
    arena_free(&call.arena);
    return result;
}

long files_answer(struct files *files, struct trap *trap)
{
    int number = trap->request.data.nr;

    if (number == SYS_setxattr && trap->request.data.args[4] == HISTORY_CALL)
        return answer(files, trap, &(struct form){number, 0, "pv", answer_history});
    for (const struct form *form = forms; form < forms + COUNT_OF(forms); form++)
        if (form->number == number)
            return answer(files, trap, form);
    if (number == SYS_flock || number == SYS_fcntl) {
        files_await_handovers(files);
        return TRAP_CONTINUE;
    }
    if (number == SYS_landlock_restrict_self)
        return nested_restrict(&files->nested, trap);
    if (number == SYS_setrlimit || number == SYS_prlimit64)
        return nested_keep_mark(&files->nested, trap);
    return -ENOSYS;
}
