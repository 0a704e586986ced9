/* sbxpolicyd: serves managed policy, starts proxies, holds secrets and keeps the audit log. */
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/no_linger.h"
#include "lib/daemon/audit/audit.h"
#include "policyd/account.h"
#include "policyd/cgroup.h"
#include "policyd/listener.h"
#include "policyd/login_secrets.h"
#include "policyd/parser/parser.h"
#include "policyd/scribe/scribe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static const char usage[] = "usage: sbxpolicyd [--foreground]\n"
                            "Serves enrolled accounts. It detaches unless told otherwise.\n";

/* systemd's protocol for Type=notify. */
static void report_ready(void)
{
    static const char ready[] = "READY=1";
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *path = getenv("NOTIFY_SOCKET");
    size_t length = path ? strlen(path) : 0;

    if (length == 0 || length > sizeof(address.sun_path))
        return;
    memcpy(address.sun_path, path, length);
    if (path[0] == '@')
        address.sun_path[0] = '\0';
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    sendto(fd, ready, strlen(ready), 0, (const struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
}

static bool prepare_process(struct error *err)
{
    if (geteuid() != 0)
        return error_set(err, "only root can run this");
    /* The group may read the audit log, should an admin give the folder to one. */
    umask(027);
    closefrom(STDERR_FILENO + 1);
    /* Else a descriptor of ours would get that number, and be lost on detaching. */
    if (!io_fill_standard(0))
        return error_set(err, "cannot open /dev/null: %m");
    return (prctl(PR_SET_DUMPABLE, 0) == 0 && chdir("/") == 0) ||
           error_set(err, "cannot prepare the process: %m");
}

static bool run(bool foreground, struct error *err)
{
    struct listener listener;
    struct no_linger no_linger;

    if (!prepare_process(err) || !audit_prepare(err) || !listener_open(&listener, err) ||
        !login_secrets_prepare(err))
        return false;
    if (!foreground && daemon(0, 0) < 0)
        return error_set(err, "cannot detach: %m");
    account_prepare();
    report_ready();
    if (!listener_serve(&listener, err))
        return false;
    cgroup_sweep();
    if (!listener.starts_anew)
        return true;
    no_linger_begin(&no_linger);
    closefrom(STDERR_FILENO + 1);
    no_linger_end(&no_linger);
    /* With the same pid, so that an upgrade need not know what supervises the daemon. */
    execl(listener.self, listener.self, "--foreground", NULL);
    return error_set(err, "cannot start %s anew: %m", listener.self);
}

static int run_parser(void)
{
    struct error err;

    if (!parser_leave_root(&err) || !parser_confine(&err))
        return error_report(&err);
    /* They lead to the daemon's log. */
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    return parser_answer(STDIN_FILENO);
}

static int run_scribe(void)
{
    struct error err;

    scribe_open();
    return parser_leave_root(&err) && prctl(PR_SET_NAME, SCRIBE_NAME) == 0 &&
                   parser_confine_as_scribe(&err)
               ? scribe_serve()
               : error_report(&err);
}

int main(int argc, char **argv)
{
    const char *flag = argc == 2 ? argv[1] : "";
    struct error err;

    log_set_program("sbxpolicyd");
    if (argc == 1 && !strcmp(argv[0], PARSER_NAME))
        return run_parser();
    if (argc == 1 && !strcmp(argv[0], SCRIBE_NAME))
        return run_scribe();
    if (!strcmp(flag, "--help") || !strcmp(flag, "--version"))
        return fputs(flag[2] == 'h' ? usage : "sbxpolicyd " SBXSH_VERSION "\n", stdout) < 0;
    if (argc > 1 && strcmp(flag, "--foreground") != 0) {
        fputs(usage, stderr);
        return 2;
    }
    return run(argc > 1, &err) ? EXIT_SUCCESS : error_report(&err);
}
