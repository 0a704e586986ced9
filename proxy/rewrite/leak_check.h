/*
 * A last look at a body that was searched as frames, or once inflated. A client can often choose
 * the type or coding that a response claims, and so lay a secret across what would be framing.
 */
#pragma once

#include "proxy/rewrite/swap.h"

/* Lets everything pass when zeroed. */
struct leak_check {
    bool may_wait; /* no reader waits for the end of a message before it sends more */

    /* Private to leak check.c. */
    struct swap search;
    struct buffer waiting;
};

/* Looks for what the swap, and those that follow it, would replace. */
void leak_check_post(struct leak_check *leak_check, struct arena *arena, const struct swap *swap);

/* As swap_feed, but it changes no byte. Returns NULL, or why the body must end here. */
const char *leak_check_feed(struct leak_check *leak_check, struct buffer *piece, bool last);

void leak_check_clear(struct leak_check *leak_check);
