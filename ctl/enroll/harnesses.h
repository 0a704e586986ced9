/*
 * Points harnesses at sbxsh by their own managed settings, for as long as some account or group is
 * enrolled with --keep-shell. Those settings hold for the whole machine.
 */
#pragma once

#include "ctl/enroll/changes.h"

/* Writes the files or removes them, as the enrolments now call for. */
bool harnesses_follow_enrolments(struct changes *changes);

/* The managed file of the harness with that program's name, or NULL if we know of none. */
const char *harnesses_file_of(const char *program);

/* Whether that file is there, and names sbxsh. */
bool harnesses_is_pointed(struct arena *arena, const char *program);
