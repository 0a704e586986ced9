/* After a userdel with no unenroll, useradd gives the uid, and so the marker, to someone else. */
#pragma once

#include <pwd.h>
#include <stdbool.h>

/*
 * Whether the marker of this account's uid was written for another. One that is only renamed still
 * has a login account's shell. This asks NSS, so the static sbxsh cannot use it.
 */
bool heir_has_marker(const struct passwd *user);
