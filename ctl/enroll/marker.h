/* What the marker of lib/daemon/enrolment.h holds for unenroll: lines of KEY=VALUE. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <sys/types.h>

struct marker {
    uid_t uid;
    bool keep_shell;
    const char *name;  /* as it was at enrolment; NULL if not recorded */
    const char *shell; /* a login account's earlier one; NULL if not recorded */
};

typedef VEC(struct marker) marker_list;

/* Every enrolled account, by rising uid. Anyone may ask. */
bool marker_read_all(marker_list *markers, struct arena *arena, struct error *err);

const char *marker_path(struct arena *arena, uid_t uid);
const char *marker_text(struct arena *arena, const struct marker *marker);
