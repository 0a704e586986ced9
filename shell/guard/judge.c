#include "shell/guard/judge.h"

void judge_start(struct judge *judge, const struct process_table *processes)
{
    *judge = (struct judge){.processes = processes};
}

void judge_encode(struct codec *codec, const struct plan *plan)
{
    (void)codec;
    (void)plan;
}

void judge_update(struct judge *judge, struct codec *codec)
{
    (void)judge;
    (void)codec;
}

/* The view's mounts decide. */
long judge_before(struct judge *judge, struct change *change)
{
    (void)judge;
    (void)change;
    return 0;
}

long judge_wait(struct judge *judge, struct change *change, struct trap *trap)
{
    (void)judge;
    (void)change;
    return trap_check_wait(trap, 0);
}

void judge_after(struct judge *judge, struct change *change)
{
    (void)judge;
    (void)change;
}
