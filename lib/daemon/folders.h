/* Opens the folders of places.h, and only if root alone controls them. */
#pragma once

#include "lib/base/error.h"

enum folder_mode {
    FOLDER_PUBLIC = 0755,
    FOLDER_PRIVATE = 0700,
    FOLDER_GROUP = 0750, /* an admin may give it to a group that is to read it */
};

/* Leaves `fd` at -1, with success, if there is no such folder. */
bool folder_open(int *fd, const char *path, enum folder_mode mode, struct error *err);

/* Makes it first, if need be. */
bool folder_make(int *fd, const char *path, enum folder_mode mode, struct error *err);
