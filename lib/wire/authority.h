/* What the proxy and the session agree on about the CA that the proxy makes. */
#pragma once

enum {
    /* Running programs never read a renewed one. Its key ends with the session, long before. */
    CA_DAYS = 3650
};
