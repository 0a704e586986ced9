/* Guesses what a misspelt name was meant to be. */
#pragma once

#include "lib/policy/schema/keys.h"

/* How many slips of the hand lie between two words, whatever their case; or -1 for too many. */
int spelling_distance(const char *written, const char *right);

/*
 * The key nearest to an unknown one, or NULL. Unless the name is `surely_ours`, it may be a
 * harness's own, and is then matched only with its neighbours and with keys right below "sandbox".
 */
const struct key *spelling_key(struct arena *arena, const char *name, bool surely_ours);
