/* Turns the secret parts of one variable or file into entries of the table. */
#pragma once

#include "lib/credentials/nature.h"
#include "lib/wire/proxy.h"
#include "proxy/mask/secrets.h"

enum {
    MAKER_SECRET_LIMIT = 1024 /* different secrets in one variable or file */
};

struct maker {
    struct arena *arena;
    const char *seed;
    enum proxy_value kind;
    struct secret model; /* all but the placeholder and the value */
    secret_list made;
    const secret_list *earlier; /* whose placeholders are kept; may be NULL */
    const secret_list *current; /* NULL, or the table whose placeholders count before those */
    const char *padded;         /* those of an earlier proxy, each before a space; or NULL */
    const char *slot;           /* of the value that is being masked */
    string_list keys;           /* for each of `made` */
    const char *key;
    string_list settings;   /* the labels of the values that were left to show */
    string_list indistinct; /* those of the values that go nowhere; "" where there is none */
};

/*
 * Names the place of the next value by `key`, the text before it, so that the place keeps its
 * placeholder when the value changes or other lines come and go.
 */
void maker_enter(struct maker *maker, const char *key);

/*
 * Random text that follows from the seed, the slot and `purpose`. It owes nothing to a value, so
 * the shell, which knows the seed, cannot test guesses against it.
 */
char *maker_draw(struct maker *maker, const char *purpose, size_t length);

/* "fake_value_" and a UUID, padded to `length` if that is more. */
const char *maker_draw_placeholder(struct maker *maker, size_t length);

/* The placeholder that this value has already, or NULL. */
const char *maker_find(const struct maker *maker, const char *value);

/* Returns the placeholder. */
const char *maker_add(struct maker *maker, const char *value, const char *placeholder);

/* Finds the value's placeholder, or draws and adds one. `label` is for the user, and may be "". */
const char *maker_mask(struct maker *maker, const char *value, const char *label,
                       enum nature nature);
