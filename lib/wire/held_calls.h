/* What init's rules and the proxy agree on, so that `connect` waits for the proxy's own dial. */
#pragma once

enum {
    /*
     * A TCP connection's first packet goes to LISTENER_HELD and is dropped, unless it has this TTL.
     * A command that sets it gains nothing: the proxy then judges the connection once it is made.
     */
    HELD_RELEASE_TTL = 211,
};
