/* filesystem.privateHome: a folder of the sandbox's own stands in for the home. Private to
 * lib/plan. */
#pragma once

#include "lib/plan/builder.h"

/* Once the grants are settled: sets `private_home`, if policy asks for one and there can be one. */
void private_home_choose(struct builder *builder);

/* Once the steps are final: puts that folder in the home's place, and fills it. */
void private_home_apply(struct builder *builder);

void private_home_set_variables(struct builder *builder);
