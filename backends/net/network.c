#include "backends/net/network.h"

#include "backends/confine/namespaces.h"
#include "backends/net/loopback.h"
#include "backends/net/redirect.h"
#include "lib/base/io.h"
#include "lib/wire/ssh_agent.h"

#include <errno.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/un.h>

bool network_make(int *namespace, bool *redirects, struct error *err)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    AUTO_CLOSE int fd = unshare(CLONE_NEWNET) < 0 ? -1 : loopback_socket(AF_INET, SOCK_DGRAM);

    *namespace = fd >= 0 && ioctl(fd, SIOCSIFFLAGS, &request) == 0 ? ioctl(fd, SIOCGSKNS) : -1;
    if (*namespace < 0)
        return namespaces_explain(err, "create the sandbox's network namespace");
    /* Where this fails there is just less to reach. The proxy says so to whoever needs it. */
    *redirects = redirect_install(PLAN_DIRECT_PORT);
    return true;
}

static bool add_listener(struct network *network, struct arena *arena, enum listener_kind kind,
                         int family, uint16_t port, struct error *err)
{
    union loopback address = loopback_address(family, port);
    AUTO_CLOSE int fd = loopback_socket(family, kind == LISTENER_DNS ? SOCK_DGRAM : SOCK_STREAM);

    if (fd < 0 || bind(fd, &address.any, sizeof(address)) < 0 ||
        (kind != LISTENER_DNS && listen(fd, SOMAXCONN) < 0))
        return loopback_lacks(family) ||
               error_set(err, "cannot listen on port %u inside: %m; %s", port,
                         errno == EADDRINUSE ? "end the program that has it there"
                                             : "check the limit on open files");
    VEC_PUSH(arena, &network->listeners, (struct network_listener){kind, io_take(&fd)});
    return true;
}

static bool add_pair(struct network *network, struct arena *arena, enum listener_kind kind,
                     uint16_t port, struct error *err)
{
    return add_listener(network, arena, kind, AF_INET, port, err) &&
           add_listener(network, arena, kind, AF_INET6, port, err);
}

/* Without these, `connect` succeeds before the proxy has judged or dialled. */
static void add_hold(struct network *network, struct arena *arena)
{
    AUTO_CLOSE int ipv4 = socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_RAW);
    AUTO_CLOSE int ipv6 = socket(AF_INET6, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_RAW);
    int log = ipv4 < 0 ? -1 : redirect_hold(ipv6 >= 0);

    if (log < 0)
        return;
    VEC_PUSH(arena, &network->listeners,
             (struct network_listener){LISTENER_RELEASE, io_take(&ipv4)});
    if (ipv6 >= 0)
        VEC_PUSH(arena, &network->listeners,
                 (struct network_listener){LISTENER_RELEASE, io_take(&ipv6)});
    VEC_PUSH(arena, &network->listeners, (struct network_listener){LISTENER_HELD, log});
}

bool network_enter(struct network *network, struct arena *arena, int namespace, bool redirects,
                   struct error *err)
{
    if (setns(namespace, CLONE_NEWNET) < 0)
        return namespaces_explain(err, "enter the sandbox's network namespace");
    if (redirects)
        add_hold(network, arena);
    return add_listener(network, arena, LISTENER_HTTP, AF_INET, PLAN_HTTP_PORT, err) &&
           add_listener(network, arena, LISTENER_SOCKS, AF_INET, PLAN_SOCKS_PORT, err) &&
           add_listener(network, arena, LISTENER_DNS, AF_INET, PLAN_DNS_PORT, err) &&
           (!redirects || add_pair(network, arena, LISTENER_DIRECT, PLAN_DIRECT_PORT, err));
}

bool network_add_port(struct network *network, struct arena *arena, uint16_t port,
                      struct error *err)
{
    VEC_EACH (known, &network->local_ports)
        if (*known == port)
            return true;
    if (!add_pair(network, arena, LISTENER_LOCAL, port, err))
        return false;
    VEC_PUSH(arena, &network->local_ports, port);
    return true;
}

bool network_add_ssh_agent(struct network *network, struct arena *arena, const struct plan *plan,
                           struct error *err)
{
    const struct sockaddr_un address = {AF_UNIX, SSH_AGENT_SOCKET};

    if (!string_list_has(&plan->unix_sockets, SSH_AGENT_FOLDER))
        return true;
    AUTO_CLOSE int fd = loopback_socket(AF_UNIX, SOCK_STREAM);
    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        return errno == EADDRINUSE || error_set(err, "cannot make the ssh agent's socket: %m");
    VEC_PUSH(arena, &network->listeners,
             (struct network_listener){LISTENER_SSH_AGENT, io_take(&fd)});
    return true;
}
