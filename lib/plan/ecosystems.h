/* The families of tools that allowDevToolAccess knows. Private to lib/plan. */
#pragma once

#include "lib/plan/builder.h"

enum ecosystem {
    ECOSYSTEM_NONE,
    ECOSYSTEM_NODE,
    ECOSYSTEM_PYTHON,
    ECOSYSTEM_GO,
    ECOSYSTEM_RUST,
    ECOSYSTEM_C,
    ECOSYSTEM_JAVA,
    ECOSYSTEMS,
};

const char *ecosystem_name(enum ecosystem ecosystem);

/* Whether one of its tools is on PATH, or the workspace or current folder has a manifest. */
bool ecosystem_in_use(struct builder *builder, enum ecosystem ecosystem);
