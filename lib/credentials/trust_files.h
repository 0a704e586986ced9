/*
 * The files from which programs inside learn whom to trust. The system's roots take 200 KB, so a
 * plan holds only a recipe, and init makes the files.
 */
#pragma once

#include "lib/base/arena.h"

#include <sys/stat.h>

enum trust_form {
    TRUST_NONE,
    TRUST_PEM,
    TRUST_JAVA, /* JKS with no password, and so no digest: Java checks that only if given one */
};

/* Adds the certificates in `text`, and nothing else of it, which may also hold a key. */
void trust_find_certificates(string_list *certificates, struct arena *arena, const char *text);

/*
 * For the certificates in `pem`, and after them those in the file `bundle`, which may be NULL. The
 * recipe changes when `info`, that file's, does.
 */
const char *trust_recipe(struct arena *arena, const char *pem, const char *bundle,
                         const struct stat *info);

/* Looks for the recipe's bundle below the folder `root`. Fails with errno. */
bool trust_file_write(int fd, enum trust_form form, const char *recipe, int root);
