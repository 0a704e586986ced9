/* Whether a view can serve a further command, and the changes that it needs for that. */
#pragma once

#include "backends/mount/view.h"
#include "lib/plan/merge.h"

/* False if the host has replaced something that is mounted in a folder of our making. */
bool view_shows_the_same(const struct view *view);

/* False if the host has changed a file since the view took a copy of it, or its size. */
bool view_has_fresh_copies(const struct view *view);

/*
 * Makes the merged plan, which lies in `arena`, the view's. After a failure the old one still is,
 * and the view must be mended.
 */
bool view_change(struct view *view, const struct merged *merged, struct arena *arena);
