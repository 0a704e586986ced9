/*
 * A last look at a body that was searched as frames, or once inflated. A client can often choose
 * the type or coding that a response claims, and so lay a secret across what would be framing.
 */
#pragma once

#include "proxy/rewrite/swap.h"

/* Lets everything pass when zeroed. */
struct sentry {
    bool may_wait; /* no reader waits for the end of a message before it sends more */

    /* Private to sentry.c. */
    struct swap search;
    struct buffer waiting;
};

/* Looks for what the swap, and those that follow it, would replace. */
void sentry_post(struct sentry *sentry, struct arena *arena, const struct swap *swap);

/* As swap_feed, but it changes no byte. Returns NULL, or why the body must end here. */
const char *sentry_feed(struct sentry *sentry, struct buffer *piece, bool last);

void sentry_clear(struct sentry *sentry);
