#include "tests/unit/own_mounts.h"

#include "lib/base/io.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    REPORT_SIZE = 4096,
    EXIT_NO_NAMESPACE = 77,
};

static bool put(const char *path, const char *text)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

    return fd >= 0 && io_write_all(fd, text, strlen(text));
}

/* The test's folder becomes a tmpfs, so that nothing is left to clean up. */
static bool enter(int watches)
{
    const char *users = TEXT("%u %u 1", geteuid(), geteuid());
    const char *groups = TEXT("%u %u 1", getegid(), getegid());
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct only_mounts[2] = {{1 << CAP_SYS_ADMIN, 1 << CAP_SYS_ADMIN, 0}};

    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && put("/proc/self/uid_map", users) &&
           put("/proc/self/setgroups", "deny") && put("/proc/self/gid_map", groups) &&
           mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount("none", unit_folder(), "tmpfs", 0, "mode=755") == 0 &&
           (watches < 0 || put("/proc/sys/user/max_inotify_watches", TEXT("%d", watches))) &&
           syscall(SYS_capset, &header, only_mounts) == 0;
}

void unit_with_own_mounts(const char *(*body)(void), int watches)
{
    char *report =
        mmap(NULL, REPORT_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status = -1;

    CU_ASSERT_FATAL(report != MAP_FAILED && unit_folder());
    pid_t child = fork();
    if (child == 0) {
        if (!enter(watches))
            _exit(EXIT_NO_NAMESPACE);
        strncpy(report, body() ?: "", REPORT_SIZE - 1);
        _exit(0);
    }
    waitpid(child, &status, 0);
    if (status == W_EXITCODE(EXIT_NO_NAMESPACE, 0)) {
        unit_skip("no user namespaces");
    } else {
        CU_ASSERT_EQUAL(status, 0);
        CHECK_TEXT(report, "");
    }
    munmap(report, REPORT_SIZE);
}
