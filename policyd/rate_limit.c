#include "policyd/rate_limit.h"

#include <string.h>
#include <sys/param.h>

#define STRANGERS ((uid_t)-1)

enum {
    COST_MS = 1000 / RATE_LIMIT_PER_SECOND,
    CREDIT_MS = RATE_LIMIT_OPEN * COST_MS, /* so that all of them may come in one burst */
};

static struct allowance *find_allowance(struct rate_limit *rate_limit, uid_t uid)
{
    VEC_EACH (allowance, &rate_limit->allowances)
        if (allowance->uid == uid)
            return allowance;
    VEC_PUSH(&rate_limit->arena, &rate_limit->allowances, (struct allowance){.uid = uid});
    return &rate_limit->allowances.items[rate_limit->allowances.count - 1];
}

static struct place *find_place(struct rate_limit *rate_limit, pid_t worker)
{
    VEC_EACH (place, &rate_limit->places)
        if (place->worker == worker)
            return place;
    return NULL;
}

bool rate_limit_line_up(struct rate_limit *rate_limit, const struct peer *peer)
{
    uid_t uid = peer->peer.uid;
    size_t most = peer->enrolled ? RATE_LIMIT_OPEN : RATE_LIMIT_STRANGERS_OPEN;
    /* A user may have thousands of subordinate ids, so strangers share one allowance. */
    struct allowance *allowance =
        find_allowance(rate_limit, peer->enrolled || uid == 0 ? uid : STRANGERS);

    if (uid != 0 && allowance->served + allowance->waiting.count >= most)
        return false;
    VEC_PUSH(&rate_limit->arena, &allowance->waiting, *peer);
    return true;
}

static long delay_of(const struct allowance *allowance, long now)
{
    return allowance->uid ? MAX(allowance->busy_until + COST_MS - CREDIT_MS - now, 0) : 0;
}

bool rate_limit_next(struct rate_limit *rate_limit, struct peer *peer, long now)
{
    for (size_t looked = 0; looked < rate_limit->allowances.count; looked++) {
        rate_limit->turn = (rate_limit->turn + 1) % rate_limit->allowances.count;
        struct allowance *allowance = &rate_limit->allowances.items[rate_limit->turn];
        struct peer *line = allowance->waiting.items;
        if (!allowance->waiting.count || delay_of(allowance, now))
            continue;
        allowance->busy_until = MAX(allowance->busy_until, now) + COST_MS;
        *peer = *line;
        memmove(line, line + 1, --allowance->waiting.count * sizeof(*line));
        return true;
    }
    return false;
}

int rate_limit_delay(const struct rate_limit *rate_limit, long now, int most)
{
    VEC_EACH (allowance, &rate_limit->allowances)
        if (allowance->waiting.count && delay_of(allowance, now) < most)
            most = (int)delay_of(allowance, now);
    return most;
}

void rate_limit_seat(struct rate_limit *rate_limit, pid_t worker)
{
    if (!find_place(rate_limit, 0))
        VEC_PUSH(&rate_limit->arena, &rate_limit->places, (struct place){0});
    *find_place(rate_limit, 0) = (struct place){worker, rate_limit->turn};
    rate_limit->allowances.items[rate_limit->turn].served++;
}

void rate_limit_release(struct rate_limit *rate_limit, pid_t worker)
{
    struct place *place = find_place(rate_limit, worker);

    if (!place)
        return;
    place->worker = 0;
    rate_limit->allowances.items[place->allowance].served--;
}
