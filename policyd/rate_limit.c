#include "policyd/rate_limit.h"

#include <string.h>
#include <sys/param.h>

#define STRANGERS ((uid_t)-1)

enum {
    COST_MS = 1000 / ADMISSION_PER_SECOND,
    CREDIT_MS = ADMISSION_OPEN * COST_MS, /* so that all of them may come in one burst */
};

static struct allowance *find_allowance(struct admission *admission, uid_t uid)
{
    VEC_EACH (allowance, &admission->allowances)
        if (allowance->uid == uid)
            return allowance;
    VEC_PUSH(&admission->arena, &admission->allowances, (struct allowance){.uid = uid});
    return &admission->allowances.items[admission->allowances.count - 1];
}

static struct place *find_place(struct admission *admission, pid_t worker)
{
    VEC_EACH (place, &admission->places)
        if (place->worker == worker)
            return place;
    return NULL;
}

bool admission_line_up(struct admission *admission, const struct visitor *visitor)
{
    uid_t uid = visitor->peer.uid;
    size_t most = visitor->enrolled ? ADMISSION_OPEN : ADMISSION_STRANGERS_OPEN;
    /* A user may have thousands of subordinate ids, so strangers share one allowance. */
    struct allowance *allowance =
        find_allowance(admission, visitor->enrolled || uid == 0 ? uid : STRANGERS);

    if (uid != 0 && allowance->served + allowance->waiting.count >= most)
        return false;
    VEC_PUSH(&admission->arena, &allowance->waiting, *visitor);
    return true;
}

static long delay_of(const struct allowance *allowance, long now)
{
    return allowance->uid ? MAX(allowance->busy_until + COST_MS - CREDIT_MS - now, 0) : 0;
}

bool admission_next(struct admission *admission, struct visitor *visitor, long now)
{
    for (size_t looked = 0; looked < admission->allowances.count; looked++) {
        admission->turn = (admission->turn + 1) % admission->allowances.count;
        struct allowance *allowance = &admission->allowances.items[admission->turn];
        struct visitor *line = allowance->waiting.items;
        if (!allowance->waiting.count || delay_of(allowance, now))
            continue;
        allowance->busy_until = MAX(allowance->busy_until, now) + COST_MS;
        *visitor = *line;
        memmove(line, line + 1, --allowance->waiting.count * sizeof(*line));
        return true;
    }
    return false;
}

int admission_delay(const struct admission *admission, long now, int most)
{
    VEC_EACH (allowance, &admission->allowances)
        if (allowance->waiting.count && delay_of(allowance, now) < most)
            most = (int)delay_of(allowance, now);
    return most;
}

void admission_seat(struct admission *admission, pid_t worker)
{
    if (!find_place(admission, 0))
        VEC_PUSH(&admission->arena, &admission->places, (struct place){0});
    *find_place(admission, 0) = (struct place){worker, admission->turn};
    admission->allowances.items[admission->turn].served++;
}

void admission_release(struct admission *admission, pid_t worker)
{
    struct place *place = find_place(admission, worker);

    if (!place)
        return;
    place->worker = 0;
    admission->allowances.items[place->allowance].served--;
}
