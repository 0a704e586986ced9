/* The sandbox's name server. It asks nobody: an allowed name gets a stand-in address. */
#pragma once

#include "proxy/proxy.h"

/* Answers on a UDP socket until the event is freed. */
struct event *dns_serve(struct proxy *proxy, int fd);
