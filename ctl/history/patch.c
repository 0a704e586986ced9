#include "ctl/history/patch.h"

#include "ctl/enroll/tool.h"
#include "lib/base/diff.h"
#include "lib/base/io.h"
#include "lib/wire/blob.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

const char *patch_quote(struct arena *arena, const char *prefix, const char *path)
{
    char *quoted = arena_alloc(arena, strlen(prefix) + 4 * strlen(path) + 3);
    char *end = stpcpy(stpcpy(quoted, "\""), prefix);
    bool is_plain = true;

    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        bool is_special = *at < ' ' || *at > '~' || *at == '"' || *at == '\\';
        end += snprintf(end, sizeof("\\377"), is_special ? "\\%03o" : "%c", *at);
        is_plain &= !is_special;
    }
    if (is_plain)
        return quoted + 1;
    *end = '"';
    return quoted;
}

static unsigned git_mode(uint32_t mode)
{
    return S_ISLNK(mode) ? S_IFLNK : S_IFREG | (mode & S_IXUSR ? 0755 : 0644);
}

/* diff(1) finds the hunks, as it copes with files of any length. */
static const char *run_diff(struct arena *arena, const char *before, const char *after,
                            struct error *err)
{
    const char *program = tool_find(arena, "diff");
    AUTO_CLOSE int old = blob_make(before, strlen(before));
    AUTO_CLOSE int new = blob_make(after, strlen(after));
    AUTO_CLOSE int output = memfd_create("hunks", MFD_CLOEXEC);
    const char *const *words =
        WORDS("diff", "-au", "-", arena_printf(arena, "/proc/self/fd/%d", new));
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t apart;
    int status = -1;
    pid_t pid;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, old, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    /* With --user, the account could trace it, and must not get at root's terminal. */
    posix_spawnattr_init(&apart);
    posix_spawnattr_setflags(&apart, POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, new, new); /* clears FD_CLOEXEC */
    if (program && output >= 0 && new >= 0 && lseek(old, 0, SEEK_SET) == 0 &&
        !posix_spawn(&pid, program, &actions, &apart, (char *const *)words, (char *[]){NULL}))
        waitpid(pid, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    off_t size = lseek(output, 0, SEEK_END);
    char *text = arena_alloc(arena, size > 0 ? (size_t)size + 1 : 1);
    const char *hunks = WIFEXITED(status) && WEXITSTATUS(status) == 1 &&
                                pread(output, text, (size_t)size, 0) == size
                            ? strstr(text, "\n@@ ")
                            : NULL;
    if (!hunks)
        error_format(err, ERROR_FAULT, "cannot run diff; install diffutils");
    return hunks ? hunks + 1 : NULL;
}

/* git ends a name that has a blank with a tab, for patch(1). */
static const char *label(struct arena *arena, const char *prefix, const char *path, uint32_t mode)
{
    return mode ? arena_printf(arena, "%s%s", patch_quote(arena, prefix, path),
                               strchr(path, ' ') ? "\t" : "")
                : "/dev/null";
}

const char *patch_of(struct arena *arena, const char *path, struct file_side before,
                     struct file_side after, struct error *err)
{
    const char *old = before.text ?: "";
    const char *new = after.text ?: "";
    const char *modes = "";

    if (before.mode && after.mode && S_ISLNK(before.mode) != S_ISLNK(after.mode))
        return arena_printf(arena, "%s%s",
                            patch_of(arena, path, before, (struct file_side){0}, err),
                            patch_of(arena, path, (struct file_side){0}, after, err));
    if (!before.mode || !after.mode)
        modes = arena_printf(arena, "%s file mode %o\n", before.mode ? "deleted" : "new",
                             git_mode(before.mode | after.mode));
    else if (git_mode(before.mode) != git_mode(after.mode))
        modes = arena_printf(arena, "old mode %o\nnew mode %o\n", git_mode(before.mode),
                             git_mode(after.mode));
    /* A whole file that comes or goes needs no comparing, and so no process. */
    const char *hunks = !strcmp(old, new)    ? ""
                        : !old[0] || !new[0] ? diff_hunks(arena, old, new)
                                             : run_diff(arena, old, new, err);
    if (!hunks || (!hunks[0] && !modes[0]))
        return hunks;
    return arena_printf(arena, "diff --git %s %s\n%s%s%s", patch_quote(arena, "a/", path),
                        patch_quote(arena, "b/", path), modes,
                        hunks[0] ? arena_printf(arena, "--- %s\n+++ %s\n",
                                                label(arena, "a/", path, before.mode),
                                                label(arena, "b/", path, after.mode))
                                 : "",
                        hunks);
}
