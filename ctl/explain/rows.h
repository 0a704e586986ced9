/* The lines of `sbxctl policy --json`. Each is an object whose "type" says what else it has. */
#pragma once

#include "lib/policy/schema/layer.h"

void row_print_context(struct arena *arena, const char *mode, bool inside, const char *workspace);
void row_print_file(struct arena *arena, const char *path);
void row_print_setting(struct arena *arena, const struct setting *setting);
void row_print_change(struct arena *arena, const string_list *subjects, bool added,
                      const struct setting *setting);
void row_print_path(struct arena *arena, const char *path, const char *access, const char *reason);
void row_print_remark(struct arena *arena, const struct policy_remark *remark);
void row_print_note(struct arena *arena, const char *text);
void row_print_command(struct arena *arena, const char *verdict, bool outside, const char *text);
