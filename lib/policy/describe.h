/* Values and remarks as people read them. No text from here holds a proxy's password. */
#pragma once

#include "lib/policy/schema/layer.h"

/* In the syntax of policy.conf, but with nothing escaped. NULL for a value that is not kept. */
const char *describe_value(struct arena *arena, const struct setting *setting);

/* "SOURCE: KEY VALUE TEXT" */
const char *describe_remark(struct arena *arena, const struct policy_remark *remark);

/* The text of a setting that has one. */
const char *describe_text(struct arena *arena, const struct setting *setting);
