/* The proxy's answers to PROXY_MASK, as the supervisor repeats them to commands that join. */
#pragma once

#include "lib/plan/masker.h"

/* Both fail with errno. */
int proxy_masks_pack(mask_values masked, string_list warnings);
bool proxy_masks_unpack(mask_values *masked, struct arena *arena, int blob);
