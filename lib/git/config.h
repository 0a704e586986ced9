/* Reads git's configuration syntax, since git itself must not run outside the sandbox. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

struct git_setting {
    const char *section; /* lower case, without its subsection */
    const char *key;     /* lower case */
    const char *value;   /* "true" for a key that stands alone */
    const char *subsection;
    const char *start; /* of its key, in the text */
    const char *end;   /* of its last line */
};

typedef VEC(struct git_setting) git_settings;

/* Includes are not followed. A line that git would reject is passed over. */
git_settings git_config_parse(struct arena *arena, const char *text);

bool git_config_is_true(const char *value);

/* Under any subsection. */
bool git_setting_is(const struct git_setting *setting, const char *section, const char *key);

/* The path in a file such as .git or commondir, after `prefix`; or NULL. `text` may be NULL. */
const char *git_pointer_parse(struct arena *arena, const char *text, const char *prefix);
