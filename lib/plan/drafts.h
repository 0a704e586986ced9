/* Knows the files through which tools save a secret, by their names. */
#pragma once

#include "lib/plan/plan.h"

enum {
    DRAFT_SECONDS = 60 /* a file that has been left alone for so long is no draft */
};

/* `secrets` has the paths of those in the same folder. */
bool drafts_has_name(const char *name, const string_list *secrets);
