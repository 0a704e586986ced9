/* Java reads no PEM for its roots, so they are given to it as a key store. */
#pragma once

#include "lib/base/arena.h"

/*
 * Returns a store in the JKS format, from one PEM certificate an item. It has no password, and so
 * no digest: Java checks that only when it is given a password.
 */
const char *java_store_make(struct arena *arena, const string_list *certificates, size_t *size);
