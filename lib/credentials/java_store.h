/* Java reads no PEM for its roots, so they are given to it as a key store. */
#pragma once

#include "lib/base/arena.h"

/*
 * A store in the JKS format. It has no password, and so no digest: Java checks that only when it
 * is given a password. Ready when zeroed.
 */
struct java_store {
    char *bytes;
    size_t size;
    size_t room;
    size_t count;
};

/* Takes one PEM certificate an item. */
void java_store_add(struct java_store *store, struct arena *arena, const string_list *certificates);
