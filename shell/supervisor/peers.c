#include "shell/supervisor/peers.h"

#include "lib/base/io.h"
#include "shell/supervisor/port_owner.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    BACKLOG_LIMIT = 20
};

void peers_add(struct peers *peers, int fd, enum peer_role role)
{
    struct peer *peer = malloc(sizeof(*peer));

    if (!peer) {
        close(fd);
        return;
    }
    peer->fd = fd;
    peer->role = role;
    served_call_init(&peer->served, fd);
    VEC_PUSH(&peers->arena, &peers->list, peer);
}

void peer_drop(struct peer *peer)
{
    io_close(&peer->fd);
    served_call_free(&peer->served);
}

void peers_sweep(struct peers *peers)
{
    size_t kept = 0;

    VEC_EACH (peer, &peers->list)
        if ((*peer)->fd >= 0)
            peers->list.items[kept++] = *peer;
        else
            free(*peer);
    peers->list.count = kept;
}

static bool is(const struct peer *peer, enum peer_role role)
{
    return peer->fd >= 0 && peer->role == role;
}

size_t peers_count(const struct peers *peers, enum peer_role role)
{
    size_t count = 0;

    VEC_EACH (peer, &peers->list)
        count += is(*peer, role);
    return count;
}

struct extra_hosts peers_hosts(const struct peers *peers, const struct peer *arriving,
                               struct arena *arena)
{
    struct extra_hosts hosts = {0};

    VEC_EACH (peer, &peers->list) {
        const struct policy_sources *sources = &(*peer)->served.call.invocation.sources;
        if (*peer != arriving && !is(*peer, PEER_COMMAND))
            continue;
        hosts.approved |= sources->hosts_approved;
        VEC_EACH (host, &sources->allowed_hosts)
            if (!string_list_has(&hosts.list, *host))
                VEC_PUSH(arena, &hosts.list, *host);
    }
    return hosts;
}

const string_list *peers_hosts_of(const struct peers *peers, uint16_t port, bool any)
{
    static const string_list none;

    VEC_EACH (peer, &peers->list) {
        const struct served_call *served = &(*peer)->served;
        if (is(*peer, PEER_COMMAND) && served->monitor > 0 &&
            (any || port_is_commands(port, served->monitor)))
            return &served->call.invocation.sources.allowed_hosts;
    }
    return &none;
}

void peers_notify(struct peers *peers, const char *line, bool keep)
{
    VEC_EACH (peer, &peers->list)
        if (is(*peer, PEER_COMMAND)) {
            served_call_notify(&(*peer)->served, line);
            keep = false;
        }
    if (keep && peers->backlog.count < BACKLOG_LIMIT && !string_list_has(&peers->backlog, line))
        VEC_PUSH(&peers->backlog_arena, &peers->backlog, arena_strdup(&peers->backlog_arena, line));
}

void peers_catch_up(struct peers *peers, const struct peer *peer)
{
    VEC_EACH (line, &peers->backlog)
        message_post(peer->fd, SUPERVISOR_NOTICE, *line);
    arena_free(&peers->backlog_arena);
    peers->backlog = (string_list){0};
}
