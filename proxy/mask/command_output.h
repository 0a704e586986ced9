/* Reads what a secret's command has printed: the bare value, or JSON with the value and its expiry.
 */
#pragma once

#include "lib/base/arena.h"

struct command_output {
    const char *value;
    long expires; /* in milliseconds since 1970, or 0 if it names no expiry */
};

/*
 * `is_token`: the value is one token, and no file that could be JSON itself. `now` is as `expires`.
 * Returns NULL, or what is wrong, which quotes nothing of the text.
 */
const char *command_output_read(struct command_output *output, struct arena *arena,
                                const char *text, size_t length, bool is_token, long now);
