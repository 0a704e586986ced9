/*
 * Where /etc holds a secret, Landlock grants its other files one by one, and one that the host then
 * replaces, as useradd does passwd, has no grant. A running command can be given no more grants. So
 * some empty files are granted ahead, and one is filled and mounted over each replaced file.
 */
#pragma once

#include "lib/base/arena.h"

#define STAND_IN_FOLDER "/etc"

struct view;

struct spare_files {
    string_list files; /* in the staging tmpfs; none unless the folder holds a secret */
    string_list names; /* in the folder, that the first of those stand in for */
    string_list known; /* the folder's files. A new name may be an editor's copy of the secret. */
};

/* Makes the files, if the view's plan calls for them and they are not there yet. */
void spare_files_prepare(struct view *view);

/* For a name in the folder that the host has written. On failure Landlock keeps it unreadable. */
void spare_files_renew(struct view *view, const char *name);
