#include "policyd/admission.h"

#define STRANGERS ((uid_t)-1)

enum {
    COST_MS = 1000 / ADMISSION_PER_SECOND,
    CREDIT_MS = ADMISSION_OPEN * COST_MS, /* so that all of them may come in one burst */
};

static size_t find_allowance(struct admission *admission, uid_t uid)
{
    for (size_t i = 0; i < admission->allowances.count; i++)
        if (admission->allowances.items[i].uid == uid)
            return i;
    VEC_PUSH(&admission->arena, &admission->allowances, (struct allowance){.uid = uid});
    return admission->allowances.count - 1;
}

static struct place *find_place(struct admission *admission, pid_t worker)
{
    VEC_EACH (place, &admission->places)
        if (place->worker == worker)
            return place;
    return NULL;
}

static int count_open(const struct admission *admission, size_t allowance)
{
    int open = 0;

    VEC_EACH (place, &admission->places)
        open += place->worker > 0 && place->allowance == allowance;
    return open;
}

struct place *admission_ask(struct admission *admission, uid_t uid, bool enrolled, long now)
{
    /* A user may have thousands of subordinate ids, so strangers share one allowance. */
    size_t index = find_allowance(admission, enrolled || uid == 0 ? uid : STRANGERS);
    struct allowance *allowance = &admission->allowances.items[index];
    long start = allowance->busy_until > now ? allowance->busy_until : now;

    if (uid != 0 &&
        (start - now >= CREDIT_MS ||
         count_open(admission, index) >= (enrolled ? ADMISSION_OPEN : ADMISSION_STRANGERS_OPEN)))
        return NULL;
    allowance->busy_until = start + COST_MS;
    if (!find_place(admission, 0))
        VEC_PUSH(&admission->arena, &admission->places, (struct place){0});
    struct place *place = find_place(admission, 0);
    place->allowance = index;
    return place;
}

void admission_release(struct admission *admission, pid_t worker)
{
    struct place *place = find_place(admission, worker);

    if (place)
        place->worker = 0;
}
