#include "lib/explain/ports.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LISTENING " 0A "

enum {
    FIRST_EPHEMERAL = 32768
};

bool ports_have(const port_list *ports, uint16_t port)
{
    VEC_EACH (each, ports)
        if (*each == port)
            return true;
    return false;
}

/* After a heading, the kernel lists the listeners first: "0: 0100007F:1435 00000000:0000 0A ...".
 */
static void read_table(port_list *ports, struct arena *arena, const char *path)
{
    FILE *table = fopen(path, "re");
    char line[256];

    if (!table)
        return;
    for (int row = 0; fgets(line, sizeof(line), table) && (!row || strstr(line, LISTENING));
         row++) {
        const char *colon = row ? strchr(strchrnul(line, ':') + 1, ':') : NULL;
        uint16_t port = colon ? (uint16_t)strtoul(colon + 1, NULL, 16) : 0;
        if (port && !ports_have(ports, port))
            VEC_PUSH(arena, ports, port);
    }
    fclose(table);
}

port_list ports_listening(struct arena *arena, const char *process)
{
    port_list ports = {0};

    read_table(&ports, arena, arena_printf(arena, "%s/net/tcp", process));
    read_table(&ports, arena, arena_printf(arena, "%s/net/tcp6", process));
    return ports;
}

port_list ports_unpublished(struct arena *arena, const char *process, const struct plan *plan)
{
    port_list all = ports_listening(arena, process);
    port_list ports = {0};

    VEC_EACH (port, &all)
        if (*port > PLAN_DIRECT_PORT && *port < FIRST_EPHEMERAL && *port != PLAN_HTTP_PORT &&
            *port != PLAN_SOCKS_PORT && !ports_have(&plan->local_ports, *port) &&
            !ports_have(&plan->published_ports, *port))
            VEC_PUSH(arena, &ports, *port);
    return ports;
}

const char *ports_publish_note(struct arena *arena, uint16_t port)
{
    return arena_printf(arena,
                        "localhost:%1$u is the sandbox's own; for a browser on the host to reach "
                        "it, add %1$u to network.publishPorts",
                        port);
}

const char *ports_reach_note(struct arena *arena, const char *text, const char *process)
{
    static const char *const names[] = {"localhost", "127.0.0.1", "[::1]"};
    port_list outside = {0};
    bool is_read = false;

    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (const char *at = text; (at = strstr(at, names[i]));) {
            at += strlen(names[i]);
            at += strncmp(at, " port", strlen(" port")) ? 0 : strlen(" port");
            unsigned long port = *at && strchr(": /", *at) ? strtoul(at + 1, NULL, 10) : 0;
            if (!port || port > UINT16_MAX)
                continue;
            if (!is_read)
                outside = ports_listening(arena, "/proc/self");
            is_read = true;
            if (!ports_have(&outside, (uint16_t)port))
                continue;
            port_list inside = ports_listening(arena, process);
            return ports_have(&inside, (uint16_t)port)
                       ? NULL
                       : arena_printf(arena,
                                      "localhost is the sandbox's own; to reach the host's port "
                                      "%1$lu, add \"localhost:%1$lu\" to network.allowedDomains",
                                      port);
        }
    return NULL;
}
