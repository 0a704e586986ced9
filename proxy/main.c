/* sbxproxy: the sandbox's only way to the network. */
#include "lib/base/io.h"
#include "lib/policy/encoding.h"
#include "lib/wire/blob.h"
#include "lib/wire/proxy.h"
#include "proxy/confine/confine.h"
#include "proxy/control/control.h"
#include "proxy/mask/ledger.h"
#include "proxy/net/connection_table.h"
#include "proxy/ssh/launcher.h"

#include <event2/event.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

enum {
    HEAP_SLACK = 2 * 1024 * 1024
};

/* Its stderr is the command's, and every failure that matters reaches a client as an answer. */
static void ignore_library_log(int severity, const char *text)
{
    (void)severity;
    (void)text;
}

static bool prepare(struct proxy *proxy, struct error *err)
{
    struct rlimit files;

    /* Each connection takes two descriptors. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    /* Buffers are freed whenever they run empty; their pages should not go back each time. */
    mallopt(M_TRIM_THRESHOLD, HEAP_SLACK);
    mallopt(M_MMAP_THRESHOLD, HEAP_SLACK);
    /* The threads that look names up need no heaps of their own. */
    mallopt(M_ARENA_MAX, 1);
    signal(SIGPIPE, SIG_IGN);
    event_set_log_callback(ignore_library_log);
    proxy->events = event_base_new();
    return proxy->events || error_set(err, "cannot make the proxy's event loop: %m");
}

/* Leaves the message where it is. Whatever is wrong with it is reported when it is taken. */
static bool peek_policy(struct policy *policy, struct arena *arena)
{
    struct message message;
    struct error ignored;

    if (!message_receive(PROXY_AUTHORITY_FD, &message, MSG_PEEK))
        return false;
    AUTO_CLOSE int blob = message.fd;
    const char *text = blob_read(arena, blob, PROXY_BLOB_LIMIT, NULL);
    return text && policy_decode(policy, arena, text, &ignored);
}

/* What the proxy cannot do once it is confined. The launcher must not inherit the ledger's key. */
static bool reach_outside(struct proxy *proxy, struct error *err)
{
    struct arena arena = {0};
    struct policy policy;
    bool has_policy = peek_policy(&policy, &arena);
    bool good = !has_policy || ssh_launcher_start(&proxy->ssh.launcher, &policy, err);

    if (has_policy && prctl(PR_SET_DUMPABLE, 0) == 0)
        proxy->ledger = ledger_open(&proxy->arena, &policy);
    arena_free(&arena);
    return good;
}

static int answer_user(const char *flag)
{
    static const char usage[] = "usage: sbxproxy --help | --version\n"
                                "The sandbox's proxy. sbxsh and sbxpolicyd start it themselves.\n";

    if (!strcmp(flag, "--help") || !strcmp(flag, "--version"))
        return fputs(flag[2] == 'h' ? usage : "sbxproxy " SBXSH_VERSION "\n", stdout) < 0;
    fputs(usage, stderr);
    return 2;
}

int main(int argc, char **argv)
{
    struct proxy proxy = {.ssh.launcher = -1};
    struct error err;

    if (argc > 1)
        return answer_user(argv[1]);
    if (!reach_outside(&proxy, &err) || !prepare(&proxy, &err) || !confine_proxy(&err))
        return error_report(&err);
    audit_start(&proxy.audit, proxy.events, PROXY_AUTHORITY_FD);
    enum control_end end = control_run(&proxy, PROXY_AUTHORITY_FD, PROXY_SESSION_FD, &err);
    connection_table_abandon(&proxy);
    audit_stop(&proxy.audit);
    if (end == CONTROL_UNHEARD)
        return error_report(&err);
    return end == CONTROL_DISMISSED ? EXIT_SUCCESS : EXIT_FAULT;
}
