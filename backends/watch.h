/* Notices when the host changes a covered name, and has the view mended. */
#pragma once

#include "backends/view.h"

struct watch {
    struct view *view;
    int fd;            /* readable when there is something to see to; may be -1 */
    int *folders;      /* for each step, the watch on its folder */
    bool *noted;       /* for each step, whether its lock note has been given */
    bool blind;        /* inotify is used up, so the view is checked at intervals */
    bool changed;      /* the view may need mending */
    long hold_at;      /* when names that fell free get their placeholders; 0 if none did */
    string_list notes; /* for the caller to print and clear */
};

void watch_start(struct watch *watch, struct view *view);

/* The most milliseconds that may pass before the next watch_serve, or -1. */
int watch_timeout(const struct watch *watch);

/* A failure means that a protection is lost. */
bool watch_serve(struct watch *watch, struct error *err);

/* Only gathers the notes, for when no command is left. */
void watch_drain(struct watch *watch);
