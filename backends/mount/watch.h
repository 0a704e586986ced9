/* Notices when the host changes a covered name, and has the view mended. */
#pragma once

#include "backends/mount/view.h"

struct watch {
    struct view *view;
    int fd;             /* readable when there is something to see to; may be -1 */
    struct arena arena; /* of the spots */
    VEC(struct watch_spot) spots;
    int spare_files;   /* the watch on STAND_IN_FOLDER; 0 for none */
    bool blind;        /* inotify is used up, so the view is checked at intervals */
    bool changed;      /* the view may need mending */
    bool moved;        /* the watched folders may be others by now */
    bool suspicious;   /* a name was made that calls for bare_patrol */
    size_t offences;   /* names that it has moved aside */
    long hold_at;      /* when names that fell free get their placeholders; 0 if none did */
    string_list notes; /* for the caller to print and clear */
    /* Likewise, but they may be another's doing: only if the command fails or plan.names_git. */
    string_list hints;
};

void watch_start(struct watch *watch, struct view *view);

/* The most milliseconds that may pass before the next watch_serve, or -1. */
int watch_timeout(const struct watch *watch);

/* A failure means that a protection is lost. */
bool watch_serve(struct watch *watch, struct error *err);

/* For when no command is left: only gathers the hints, and lets each be given anew from now on. */
void watch_drain(struct watch *watch);

/* Before a further command starts: has every cover and placeholder in place, or fails as above. */
bool watch_catch_up(struct watch *watch, bool new_steps, struct error *err);
