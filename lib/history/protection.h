/*
 * An undo may put back a protected file, such as a hook after `rm -rf .git`, but must not let a
 * command's own text reach a protected name. So each record notes how its name was protected at the
 * time, which shows that no command could have chosen the content.
 */
#pragma once

#include "lib/plan/plan.h"

/* 0 if a command may put any such file at the real path; else 1 + its enum git_role. */
uint8_t protection_of(struct arena *arena, const struct plan *plan, const char *path, mode_t mode,
                      const char *link_text);

/* The same, but 0 at once for most paths. It may miss a protection, which is safe in a record. */
uint8_t protection_to_record(struct arena *arena, const struct plan *plan, const char *path,
                             mode_t mode, const char *link_text);

/* Whether a file that had the first protection may go where the second holds. */
bool protection_allows(uint8_t had, uint8_t holds, bool same_path);
