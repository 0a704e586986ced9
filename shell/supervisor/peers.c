#include "shell/supervisor/peers.h"

#include "lib/base/io.h"
#include "lib/daemon/audit/secrets.h"
#include "shell/supervisor/port_owner.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BACKLOG_LIMIT = 20,
    DESCRIBED_TEXT = 200,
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

const char *peers_only_step(const struct peers *peers)
{
    VEC_EACH (peer, &peers->list)
        if (is(*peer, PEER_COMMAND))
            return peers_count(peers, PEER_COMMAND) == 1 ? (*peer)->served.call.step : NULL;
    return NULL;
}

void peers_describe(const struct peers *peers, struct message *message)
{
    struct arena arena = {0};

    VEC_EACH (peer, &peers->list) {
        const struct served_call *served = &(*peer)->served;
        const struct recorded_step *step = &served->recorded.step;
        if (!is(*peer, PEER_COMMAND) || !step->step ||
            message->length > MESSAGE_LIMIT - 2 * DESCRIBED_TEXT)
            continue;
        message_put_text(message, audit_id(&arena, step->step) ?: "");
        message_put_text(message, audit_id(&arena, step->login) ?: "");
        message_put_text(message, arena_printf(&arena, "%.*s", DESCRIBED_TEXT,
                                               audit_hide_secrets(&arena, "", step->text)));
        message_put_number(message, (uint32_t)served->recorded.began);
        message_put_number(message, (uint32_t)served->call.attributes.pid);
    }
    arena_free(&arena);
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

void peers_urge(const struct peers *peers, const char *line)
{
    VEC_EACH (peer, &peers->list)
        if (is(*peer, PEER_COMMAND))
            served_call_post(&(*peer)->served, line, NOTICE_URGENT);
}

bool peers_notify_step(const struct peers *peers, const char *step, const char *line)
{
    VEC_EACH (peer, &peers->list)
        if (is(*peer, PEER_COMMAND) && !strcmp((*peer)->served.call.step, step)) {
            served_call_notify(&(*peer)->served, line);
            return true;
        }
    return false;
}

void peers_catch_up(struct peers *peers, const struct peer *peer)
{
    VEC_EACH (line, &peers->backlog)
        served_call_post(&peer->served, *line, NOTICE_PLAIN);
    arena_free(&peers->backlog_arena);
    peers->backlog = (string_list){0};
}
