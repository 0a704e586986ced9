/* Root's secrets: a file for each in SECRETS_FOLDER, named as its variable, holding the bare value.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

/* A name is that of a variable, of at most 128 bytes. */
bool store_check_name(const char *name, struct error *err);

/* The names in byte order. An absent store is empty. */
bool store_list(string_list *names, struct arena *arena, struct error *err);

/* "NAME=VERSION" for each. A version changes when its secret is set, and tells nothing of it. */
string_list store_versions(struct arena *arena);

/* Sets `value` to NULL if there is no such secret. */
bool store_get(const char **value, struct arena *arena, const char *name, struct error *err);

/* Replaces the value whole or not at all. */
bool store_set(struct arena *arena, const char *name, const char *value, struct error *err);

bool store_remove(struct arena *arena, const char *name, struct error *err);
