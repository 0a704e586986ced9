/*
 * Whether a path that a command leaves behind, in a link or in one of git's files, could take a
 * program outside into the sandbox's /tmp, layers or private home, where no name is protected.
 *
 * From outside there are two ways in: the folders in which the host keeps them, and the root, cwd
 * and fd of a command in /proc. Links can be chained and replaced in any order, so it is no use to
 * look where a path leads now. Instead each text must keep these rules, and then so does any chain:
 *
 *  - No part is named like one of the host's folders.
 *  - After "proc", nothing leads into another process, and nothing climbs back.
 *  - No link is another name for /proc or a folder in it. So one that ends in "proc" or "fd" must
 * be called that itself, as in the copy of a root file system, and none ends in any other such
 * folder.
 */
#pragma once

#include <stdbool.h>

/* `link_name` is the last part of the link's own path, or NULL if the text is not a link's. */
bool route_is_safe(const char *text, const char *link_name);
