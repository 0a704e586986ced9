/* The files of etc/presets, which the build puts into the program so that they need no install. */
#pragma once

#include "lib/policy/schema/layer.h"

/* Returns NULL past the last. */
const char *preset_name(size_t index);

bool preset_read(struct layer *layer, struct arena *arena, const char *name, struct error *err);
