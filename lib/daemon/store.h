/*
 * Root's secrets: a file for each in SECRETS_FOLDER, holding the bare value. Its key, and so the
 * file's name, is NAME for a secret of all accounts and NAME@USER for one account's own.
 *
 * A server may send back a value that was replaced or removed before the proxy started. So each
 * key's last few stay in REPLACED_FOLDER, which is in memory, for proxies to search responses for.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"
#include "lib/daemon/places.h"

#define REPLACED_FOLDER RUN_FOLDER "/replaced" /* root's alone */

enum {
    STORE_REPLACED_COUNT = 8
};

/* A name is that of a variable, of at most 128 bytes. */
bool store_check_name(const char *name, struct error *err);

/* `user` is NULL for all accounts. */
const char *store_key(struct arena *arena, const char *name, const char *user);

/* The keys in byte order. An absent store is empty. */
bool store_list(string_list *keys, struct arena *arena, struct error *err);

/* Texts that differ after each store_set and store_remove, and name no secret or account. */
string_list store_versions(struct arena *arena);

/* Both set `value` to NULL if there is no such secret. An account's own hides that of all. */
bool store_get(const char **value, struct arena *arena, const char *key, struct error *err);
bool store_find(const char **value, struct arena *arena, const char *user, const char *name,
                struct error *err);

/* The key's earlier values, newest first and each ended by a NUL, or NULL. */
const char *store_read_replaced(struct arena *arena, const char *key, size_t *length);

/* Replaces the value whole or not at all. `user` is as for store_key. */
bool store_set(struct arena *arena, const char *name, const char *user, const char *value,
               struct error *err);

bool store_remove(struct arena *arena, const char *name, const char *user, struct error *err);
