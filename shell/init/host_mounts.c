#include "shell/init/host_mounts.h"

#include "backends/mount/mounts.h"
#include "lib/base/io.h"
#include "lib/base/proc.h"
#include "lib/wire/blob.h"
#include "lib/wire/init.h"
#include "lib/wire/message.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static bool copy_and_send(int socket, int process)
{
    struct arena arena = {0};

    if (setns(process, CLONE_NEWUSER) < 0 || unshare(CLONE_NEWNS) < 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return false;
    const char *table = proc_read(&arena, AT_FDCWD, "/proc/self/mountinfo");
    int blob = blob_make(table, strlen(table));
    int tree = mounts_clone(AT_FDCWD, "/", 0);
    return table[0] && blob >= 0 && tree >= 0 &&
           message_send_number(socket, INIT_MOUNTS, 0, blob) &&
           message_send_number(socket, INIT_TREE, 0, tree);
}

bool host_mounts_send(int socket, int process)
{
    int status = 0;
    /* With no signal at its exit, it can be waited for whatever the caller does with SIGCHLD. */
    pid_t child = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);

    if (child == 0)
        _exit(copy_and_send(socket, process) ? 0 : errno ?: EIO);
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) < 0)
        return false;
    errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
    return status == 0;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Of each line the device, the root and the mount point, which are the same in every copy. */
static string_list list_mounts(struct arena *arena, const char *table)
{
    char *rest = arena_strdup(arena, table);
    string_list mounts = {0};

    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *fields[5];
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            fields[i] = strsep(&line, " ");
        if (fields[4])
            VEC_PUSH(arena, &mounts,
                     arena_printf(arena, "%s %s %s", fields[2], fields[3], fields[4]));
    }
    if (mounts.count)
        qsort(mounts.items, mounts.count, sizeof(*mounts.items), by_text);
    return mounts;
}

/* The kernel writes a blank, a tab, a newline and a backslash as three octal digits. */
static const char *mount_point(struct arena *arena, const char *mount)
{
    char *path = arena_strdup(arena, strrchr(mount, ' ') + 1);
    char *out = path;

    for (const char *in = path; *in; out++) {
        bool escaped = in[0] == '\\' && strspn(in + 1, "01234567") >= 3;
        *out = (char)(escaped ? (in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0') : *in);
        in += escaped ? 4 : 1;
    }
    *out = '\0';
    return path;
}

struct mount_changes host_mounts_compare(struct arena *arena, const char *before, const char *after)
{
    string_list old = list_mounts(arena, before);
    string_list new = list_mounts(arena, after);
    struct mount_changes changes = {0};

    for (size_t i = 0, j = 0; i < old.count || j < new.count;) {
        int order = i == old.count ? 1 : j == new.count ? -1 : strcmp(old.items[i], new.items[j]);
        if (order)
            VEC_PUSH(arena, &changes.paths,
                     mount_point(arena, order < 0 ? old.items[i] : new.items[j]));
        changes.unmounted |= order < 0;
        i += order <= 0;
        j += order >= 0;
    }
    return changes;
}
