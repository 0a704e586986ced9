/* The flags that say where policy comes from, which sbxsh and sbxctl share. */
#pragma once

#include "lib/policy/load.h"

/* Takes "--NAME VALUE" or "--NAME=VALUE" off the front, else NULL. A missing value reads as "". */
const char *policy_take_value(char ***rest, const char *flag);

/*
 * Takes one of --settings, --setting-sources, --workspace, --add-dir and --allow-host, with its
 * value, off the front of `rest`. If the first word is none of them, `rest` stays as it is.
 */
bool policy_take_flag(struct policy_sources *sources, struct arena *arena, char ***rest,
                      struct error *err);

/* Once the flags are taken: sets the folder, the environment and, from that, the workspace. */
bool policy_locate(struct policy_sources *sources, struct arena *arena, string_list environment,
                   struct error *err);
