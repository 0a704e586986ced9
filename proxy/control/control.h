/* The proxy's side of lib/wire/proxy.h. */
#pragma once

#include "proxy/proxy.h"

enum control_end {
    CONTROL_DISMISSED,
    CONTROL_FAILED,  /* and the shell has been sent the error */
    CONTROL_UNHEARD, /* failed, with nobody to tell */
};

/*
 * Takes messages, and from PROXY_SERVE on clients too, until a socket has closed and the last
 * connection is over.
 * `session` is used only after PROXY_DELEGATE.
 */
enum control_end control_run(struct proxy *proxy, int authority, int session, struct error *err);
