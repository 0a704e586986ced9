/* What Claude Code's permission rules, `env` block and runtime keys mean in the sandbox's keys. */
#pragma once

#include "lib/policy/schema/reader.h"

void claude_allow(struct reader *reader, const struct setting *setting);
void claude_deny(struct reader *reader, const struct setting *setting);
void claude_ask(struct reader *reader, const struct setting *setting);
void claude_deny_address(struct reader *reader, const struct setting *setting);
bool claude_read_reasons(struct reader *reader, const struct node *node, const struct key *key);
bool claude_read_silences(struct reader *reader, const struct node *node, const struct key *key);
bool claude_read_env(struct reader *reader, const struct node *node, const struct key *key);

/* Adds what these variables say, be they an `env` block's or the caller's own. */
void claude_add_variables(struct reader *reader, const string_list *variables,
                          struct origin origin);

/* Adds what can be told only from a whole file. */
void claude_finish(struct reader *reader);
