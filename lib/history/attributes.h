/*
 * A file's extended attributes and chattr's flags, as one text that a record can hold: the flags,
 * and then " NAME=VALUE" for each attribute, all in hexadecimal. Security labels are left out, as
 * the system sets those.
 */
#pragma once

#include "lib/history/workspace.h"

/* Of a regular file or a folder; NULL for anything else, or if it cannot be read. */
const char *attributes_read(struct arena *arena, const struct spot *spot, uint32_t mode);

/* Whether two such texts agree, in any order, but for what chmod or a sandbox alters in an ACL. */
bool attributes_are_like(const char *one, const char *other);

/* Makes them exactly these. Sets errno. */
bool attributes_write(const struct spot *spot, const char *text);

/* Copies the extended attributes, as far as the file system takes them. */
void attributes_copy(int to, int from);
