/* Which variables hold credentials. Nothing here allocates, as the PAM module links it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Each `name` is `length` bytes long, so it may be the start of "NAME=VALUE". */

/* Whether it is on the built-in list (credentials.defaults). */
bool credential_name_is_built_in(const char *name, size_t length);

/* Whether some URL in the value has a password, as "postgres://app:secret@db/" does. */
bool credential_has_url_password(const char *value);

/* The first such password, or NULL. */
const char *credential_find_url_password(const char *value, size_t *length);

/* Whether it names a package index or registry, whose URL is still of use without user info. */
bool credential_name_is_index(const char *name, size_t length);

/* Copies `value` without the user info of its URLs. `out` is as long, and may be `value`. */
void credential_strip_user_info(char *out, const char *value);

/* Whether CLAUDE_CODE_SUBPROCESS_ENV_SCRUB takes a variable for a secret, by name or by shape. */
bool credential_looks_secret(const char *name, size_t length, const char *value);

/* The patterns, for fnmatch, of loader and start-up variables. NULL past the last. */
const char *credential_loader_pattern(size_t index);
