/*
 * A harness at a terminal does not simply use the key in its variable. Claude Code first wants to
 * reach its sign-in host and asks about each new key, and Codex shows its sign-in screen. Under
 * their presets, this leaves in their state folders what those steps would have.
 */
#pragma once

#include "lib/base/arena.h"

/*
 * Commands can write those folders, so call this only inside, with no more rights than a command.
 * It writes no value but a placeholder. After a failure the harness asks as it would have.
 */
void sign_in_harnesses(struct arena *arena, const string_list *environment);
