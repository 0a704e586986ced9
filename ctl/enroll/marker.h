/* What the marker of lib/daemon/enrolment.h holds for unenroll: lines of KEY=VALUE. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <sys/types.h>

struct marker {
    uid_t uid; /* or a group's gid */
    bool keep_shell;
    const char *name;  /* as it was at enrolment; NULL if not recorded */
    const char *shell; /* a login account's earlier one; NULL if not recorded */
    const char *group; /* that brought the account in, and takes it along on leaving; or NULL */
};

typedef VEC(struct marker) marker_list;

/* Every enrolled account, by rising uid. Anyone may ask. */
bool marker_read_all(marker_list *markers, struct arena *arena, struct error *err);

/* The same for groups. */
bool marker_read_groups(marker_list *markers, struct arena *arena, struct error *err);

/* One marker. If there is none, its texts are NULL. */
struct marker marker_read(struct arena *arena, uid_t uid);
struct marker marker_read_group(struct arena *arena, gid_t gid);

const char *marker_group_path(struct arena *arena, gid_t gid);
const char *marker_path(struct arena *arena, uid_t uid);
const char *marker_text(struct arena *arena, const struct marker *marker);
