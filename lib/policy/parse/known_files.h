/*
 * Which of an account's policy files had settings when they were last read. Only with that can a
 * command tell a file that an editor has moved aside from one that never was; see saving.h.
 */
#pragma once

#include "lib/policy/managed.h"

/* `record` is the file that holds the list. If it is NULL or absent, the list is empty. */
string_list known_files_read(struct arena *arena, const char *record);

/* Those that are, or lie in, one of `places`. */
string_list known_files_within(struct arena *arena, const string_list *known,
                               const string_list *places);

/* Brings the record up to date with what a search of `places` has found. It may fail silently. */
void known_files_update(struct arena *arena, const char *record, const string_list *known,
                        const string_list *places, const policy_documents *found);
