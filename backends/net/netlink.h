/* Writes requests for the kernel's network settings. Debian has no static libmnl. */
#pragma once

#include <linux/netlink.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Empty when zeroed. Requests are constant, so one that does not fit ends the process. */
struct netlink {
    alignas(struct nlmsghdr) char bytes[2048];
    size_t length;
    size_t message; /* where the last one starts */
};

/* Starts a message with its fixed part. */
void netlink_begin(struct netlink *request, int type, int flags, const void *head, size_t size);

void netlink_put(struct netlink *request, int type, const void *value, size_t size);
void netlink_put_text(struct netlink *request, int type, const char *text);
void netlink_put_big_endian(struct netlink *request, int type, uint32_t number);

/* What is put between these two is nested in an attribute. */
size_t netlink_open(struct netlink *request, int type);
void netlink_close(struct netlink *request, size_t opened);

/* Has the kernel carry out every message. Fails with the errno of the first that it refuses. */
bool netlink_send(const struct netlink *request, int socket);
