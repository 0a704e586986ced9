/* Reads PAM's files to tell whether pam_sbxsh.so gets its say. Changes nothing; anyone may ask. */
#pragma once

#include "lib/base/arena.h"

#define PAM_FOLDER "/etc/pam.d"
#define PAM_PROFILE "/usr/share/pam-configs/sbxsh"
#define PAM_MODULE "pam_sbxsh.so"

/* Its refusals count and its success opens no door. If its file is missing, no one is refused. */
#define PAM_CONTROL "[success=ignore ignore=ignore module_unknown=ignore default=die]"

/* Where PAM will find the module, or NULL. */
const char *pam_stack_module(struct arena *arena);

/* A line for each installed service that would get past the module. */
string_list pam_stack_faults(struct arena *arena);

/*
 * The same for the "account" or "session" stack of one service's file, whose includes are in
 * `folder`. NULL if all is well.
 */
const char *pam_stack_fault(struct arena *arena, const char *folder, const char *file,
                            const char *type);
