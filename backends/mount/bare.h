/*
 * Names that can have no placeholder, and by which a command could hand git outside a config of its
 * own: a HEAD that completes a bare repository, and the plan's banned names.
 */
#pragma once

#include "backends/mount/view.h"

/* For when a command has ended: moves each such name aside, and returns what to tell the user. */
string_list bare_disarm(struct view *view);

/* The same while one runs. It spares a folder with no .git, where a clone may be under way. */
string_list bare_patrol(struct view *view);

/* Whether the making of a file of this name calls for a patrol. */
bool bare_concerns(const char *name);
