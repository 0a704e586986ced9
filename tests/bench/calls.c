/* usage: calls tcp|unix|datagram|sendmsg COUNT: does that so often, as its own server. */
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static union {
    struct sockaddr any;
    struct sockaddr_in inet;
    struct sockaddr_un local;
} address;
static socklen_t address_size = sizeof(address);

static int must(long result)
{
    if (result < 0) {
        perror("calls");
        exit(1);
    }
    return (int)result;
}

static int make_server(int family, int type)
{
    int server = must(socket(family, type, 0));

    if (family == AF_UNIX) {
        address.local = (struct sockaddr_un){AF_UNIX, "/dev/shm/calls.socket"};
        unlink(address.local.sun_path);
    } else {
        address.inet = (struct sockaddr_in){AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    }
    must(bind(server, &address.any, sizeof(address.local)));
    must(getsockname(server, &address.any, &address_size));
    return server;
}

static void connect_often(int family, long count)
{
    int server = make_server(family, SOCK_STREAM);

    must(listen(server, 1));
    while (count--) {
        int client = must(socket(family, SOCK_STREAM, 0));
        must(connect(client, &address.any, address_size));
        /* The server closes first, so that the client's ports are not used up. */
        close(must(accept(server, NULL, NULL)));
        close(client);
    }
}

static void send_often(const int ends[2], struct sockaddr *to, long count)
{
    char bytes[100] = "";
    struct msghdr message = {to, address_size, &(struct iovec){bytes, sizeof(bytes)},
                             .msg_iovlen = 1};

    while (count--) {
        must(sendmsg(ends[0], &message, 0));
        must(read(ends[1], bytes, sizeof(bytes)));
    }
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    int ends[2];

    if (count <= 0)
        return 2;
    if (!strcmp(argv[1], "sendmsg")) {
        must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
        send_often(ends, NULL, count);
    } else if (!strcmp(argv[1], "datagram")) {
        ends[0] = must(socket(AF_UNIX, SOCK_DGRAM, 0));
        ends[1] = make_server(AF_UNIX, SOCK_DGRAM);
        send_often(ends, &address.any, count);
    } else {
        connect_often(strcmp(argv[1], "tcp") != 0 ? AF_UNIX : AF_INET, count);
    }
    return 0;
}
