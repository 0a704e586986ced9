/* What the proxy and the session agree on about the CA that the proxy makes. */
#pragma once

enum {
    CA_DAYS = 30
};
