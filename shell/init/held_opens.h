/*
 * For an enrolled account: tells the daemon which hidden paths lie where the host can replace them
 * from under their covers. policyd/handlers/opens.c then refuses to open them.
 */
#pragma once

#include "backends/mount/view.h"

struct held_opens {
    int daemon; /* -1 if there is none */
    bool holds; /* it has taken a list, so its end is the loss of a protection */
};

/* Whether the step hides something in a writable tree, where no shadow directory can stand. */
bool held_opens_concern(const struct plan *plan, const struct step *step);

/* For after each update of the view, which may have made new mounts. */
bool held_opens_update(struct held_opens *held, const struct view *view, struct error *err);
