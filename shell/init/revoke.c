#include "shell/init/revoke.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/proc.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    ROUND_LIMIT = 8, /* a holder may fork before it is ended */
    DYING_MS = 200,
};

enum use {
    USE_READ,
    USE_WRITE,
    USE_FOLDER, /* on a writable mount */
};

struct search {
    const struct revocation *revocation;
    struct arena scratch;
    int process; /* its folder in /proc */
    int pidfd;
    const char *path; /* the first one found that it may no longer have */
    const char *loss;
};

static bool is_readable(const struct plan *plan, const char *path)
{
    const struct step *step = plan_step_at(plan, path);

    return step_shows_host(step) || step->kind == STEP_COPY;
}

/* In a folder, what may be changed is for the guard to say at each change. */
static bool is_writable(const struct plan *plan, const char *path, enum use use)
{
    const struct step *step = plan_step_at(plan, path);

    return step->kind == STEP_DEVICE ||
           (step_is_writable(step) &&
            (use == USE_FOLDER || !names_judge(&plan->names, path, NAME_WRITE)));
}

/* `path` is as /proc gives it. Returns whether the process must end. */
static bool judge(struct search *search, char *path, enum use use)
{
    const struct revocation *revocation = search->revocation;
    char *mark = strstr(path, " (deleted)");

    if (mark && !mark[strlen(" (deleted)")])
        *mark = '\0';
    if (path[0] != '/')
        return false;
    if (is_readable(revocation->before, path) && !is_readable(revocation->after, path))
        search->loss = "hides";
    else if (use != USE_READ && is_writable(revocation->before, path, use) &&
             !is_writable(revocation->after, path, use))
        search->loss = "forbids writing";
    else
        return false;
    search->path = arena_strdup(&search->scratch, path);
    return true;
}

static bool read_path(struct search *search, int fd, char path[PATH_MAX])
{
    ssize_t length = readlink(arena_printf(&search->scratch, "self/fd/%d", fd), path, PATH_MAX - 1);

    path[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* From a folder that stays in sight, ".." can lead into a mount that a new cover has buried. */
static bool judge_ancestors(struct search *search, int folder)
{
    AUTO_CLOSE int above = openat(folder, "..", O_PATH | O_CLOEXEC);
    char path[PATH_MAX];
    struct stat info;

    for (int depth = 0; depth < PATH_MAX / 2 && fstat(above, &info) == 0 &&
                        read_path(search, above, path) && path[1];
         depth++) {
        if (info.st_dev != search->revocation->own_device && judge(search, path, USE_READ))
            return true;
        int next = openat(above, "..", O_PATH | O_CLOEXEC);
        io_close(&above);
        above = next;
    }
    return false;
}

/* A folder gives no more than its mount does, and the view makes that read-only where it can. */
static bool judge_file(struct search *search, int fd)
{
    char path[PATH_MAX];
    struct statvfs mount;
    struct stat info;

    if (fd < 0 || fstat(fd, &info) < 0 || !read_path(search, fd, path))
        return false;
    int flags = fcntl(fd, F_GETFL);
    if (!S_ISDIR(info.st_mode))
        return judge(search, path, (flags & O_ACCMODE) != O_RDONLY ? USE_WRITE : USE_READ);
    if (!search->revocation->view_changed)
        return judge(search, path, USE_READ);
    return judge(search, path,
                 fstatvfs(fd, &mount) == 0 && !(mount.f_flag & ST_RDONLY) ? USE_FOLDER
                                                                          : USE_READ) ||
           judge_ancestors(search, fd);
}

/* The folder fd is closed to us if the process is not dumpable, but fdinfo and its pidfd are not.
 */
static bool judge_descriptors(struct search *search, int task)
{
    AUTO_CLOSEDIR DIR *numbers = io_opendir(task, "fdinfo", 0);
    AUTO_CLOSE int folder = openat(task, "cwd", O_PATH | O_CLOEXEC);

    for (const struct dirent *entry; numbers && (entry = io_next_entry(numbers));) {
        const char *link = arena_printf(&search->scratch, "fd/%s", entry->d_name);
        char path[PATH_MAX] = "";
        struct stat mode;
        bool seen = readlinkat(task, link, path, sizeof(path) - 1) > 0 &&
                    fstatat(task, link, &mode, AT_SYMLINK_NOFOLLOW) == 0;
        if (seen && path[0] != '/')
            continue;
        if (seen && judge(search, path, mode.st_mode & S_IWUSR ? USE_WRITE : USE_READ))
            return true;
        AUTO_CLOSE int fd =
            seen ? openat(task, link, O_PATH | O_DIRECTORY | O_CLOEXEC)
                 : pidfd_getfd(search->pidfd, (int)strtol(entry->d_name, NULL, 10), 0);
        if (judge_file(search, fd))
            return true;
    }
    return judge_file(search, folder);
}

/* Each thread can have descriptors and a current folder of its own. */
static bool judge_tasks(struct search *search)
{
    AUTO_CLOSEDIR DIR *tasks = io_opendir(search->process, "task", 0);

    for (const struct dirent *entry; tasks && (entry = io_next_entry(tasks));) {
        AUTO_CLOSE int task = openat(dirfd(tasks), entry->d_name, O_PATH | O_CLOEXEC);
        if (judge_descriptors(search, task))
            return true;
    }
    return false;
}

/* The flag "sh" marks a shared mapping of a file that was open for writing, whatever its mode is.
 */
static bool judge_mappings(struct search *search, const struct stat *own_program)
{
    char *rest = proc_read(&search->scratch, search->process, "smaps");
    char *path = NULL;

    for (char *line; (line = strsep(&rest, "\n"));) {
        if (isxdigit((unsigned char)line[0]) && !isupper((unsigned char)line[0])) {
            char *inode = line;
            for (int field = 0; field < 4; field++)
                inode = strchrnul(inode, ' ') + (strchr(inode, ' ') != NULL);
            /* The spawner and the monitors run our program, wherever it lies. */
            path = strtoull(inode, NULL, 10) == own_program->st_ino ? NULL : strchr(line, '/');
        } else if (path && !strncmp(line, "VmFlags:", strlen("VmFlags:")) &&
                   judge(search, path, strstr(line, " sh") ? USE_WRITE : USE_READ)) {
            return true;
        }
    }
    return false;
}

/* Its pid in init's namespace, if it is in the commands' below that; else -1. */
static pid_t find_pid(struct search *search, size_t own_depth)
{
    char *line = strstr(proc_read(&search->scratch, search->process, "status"), "\nNSpid:");
    pid_t pid = -1;
    size_t depth = 0;

    for (char *at = line ? line + strlen("\nNSpid:") : NULL; at && *at == '\t';) {
        pid_t number = (pid_t)strtol(at, &at, 10);
        if (++depth == own_depth)
            pid = number;
    }
    /* The host's /proc has the processes of other sandboxes too, which we cannot signal. */
    return depth > own_depth && pidfd_send_signal(search->process, 0, NULL, 0) == 0 ? pid : -1;
}

static size_t find_own_depth(struct arena *arena)
{
    const char *line = strstr(proc_read(arena, AT_FDCWD, "self/status"), "\nNSpid:");
    size_t depth = 0;

    for (const char *at = line ? line + 1 : ""; *at && *at != '\n'; at++)
        depth += *at == '\t';
    return depth;
}

static bool end_if_holder(const struct revocation *revocation, const char *name, size_t own_depth,
                          const struct stat *own_program)
{
    AUTO_CLOSE int process = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct search search = {.revocation = revocation, .process = process};
    pid_t pid = find_pid(&search, own_depth);
    AUTO_CLOSE int pidfd = search.pidfd = pid > 0 ? pidfd_open(pid, 0) : -1;
    bool holds = pid > 0 && (judge_tasks(&search) || judge_mappings(&search, own_program));

    if (holds) {
        char *program = proc_read(&search.scratch, process, "comm");
        *strchrnul(program, '\n') = '\0';
        const char *note =
            arena_printf(revocation->arena, "ended %s, which was using %s: policy now %s it",
                         program, search.path, search.loss);
        if (!string_list_has(revocation->notes, note))
            VEC_PUSH(revocation->arena, revocation->notes, note);
        pidfd_send_signal(process, SIGKILL, NULL, 0);
        poll(&(struct pollfd){pidfd, POLLIN, 0}, 1, DYING_MS);
    }
    arena_free(&search.scratch);
    return holds;
}

void revoke_holders(const struct revocation *revocation)
{
    struct arena scratch = {0};
    size_t own_depth = find_own_depth(&scratch);
    struct stat own_program = {0};
    bool found = true;

    stat("self/exe", &own_program);
    for (int round = 0; found && round < ROUND_LIMIT; round++) {
        AUTO_CLOSEDIR DIR *processes = io_opendir(AT_FDCWD, ".", 0);
        found = false;
        for (const struct dirent *entry; processes && (entry = io_next_entry(processes));)
            if (isdigit((unsigned char)entry->d_name[0]))
                found |= end_if_holder(revocation, entry->d_name, own_depth, &own_program);
    }
    arena_free(&scratch);
}
