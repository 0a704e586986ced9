#include "backends/network.h"

#include "backends/namespaces.h"
#include "lib/base/io.h"

#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

bool network_make(int *namespace, struct error *err)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    AUTO_CLOSE int fd =
        unshare(CLONE_NEWNET) < 0 ? -1 : socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    *namespace = fd >= 0 && ioctl(fd, SIOCSIFFLAGS, &request) == 0 ? ioctl(fd, SIOCGSKNS) : -1;
    return *namespace >= 0 || namespaces_explain(err, "create the sandbox's network namespace");
}

bool network_enter(int namespace, struct error *err)
{
    return setns(namespace, CLONE_NEWNET) == 0 ||
           namespaces_explain(err, "enter the sandbox's network namespace");
}

int network_listen(int family, uint16_t port)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {.v6 = {.sin6_family = AF_INET6,
                        .sin6_port = htons(port),
                        .sin6_addr = IN6ADDR_LOOPBACK_INIT}};
    AUTO_CLOSE int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (family == AF_INET)
        address.v4 = (struct sockaddr_in){.sin_family = AF_INET,
                                          .sin_port = htons(port),
                                          .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    if (fd < 0 || bind(fd, &address.any, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
        return -1;
    return io_take(&fd);
}
