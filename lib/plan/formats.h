/*
 * Takes the secrets out of settings in which logins are common. Each function returns NULL for a
 * text that it cannot follow, since a secret could then be anywhere. Comments are left out: old
 * tokens end up there.
 */
#pragma once

#include "lib/base/arena.h"

const char *formats_clean_npmrc(struct arena *arena, const char *text);
const char *formats_clean_properties(struct arena *arena, const char *text); /* Java's */
const char *formats_clean_yaml(struct arena *arena, const char *text);       /* yarn's */
const char *formats_clean_toml(struct arena *arena, const char *text);       /* cargo's */
const char *formats_clean_xml(struct arena *arena, const char *text);        /* Maven's */
