/*
 * Records are the entries of a list that have fields of their own. Each is a struct of policy.h
 * that begins with its origin.
 */
#pragma once

#include "lib/policy/schema/reader.h"

enum {
    RECORDS_LIMIT = 1000 /* in one list */
};

extern const struct record_type record_file_mask, record_variable_mask, record_aws_pair,
    record_requests, record_reason, record_silence;

/* Returns NULL after an error, which names `key`. */
void *record_read(struct reader *reader, const struct node *node, const struct key *key,
                  const struct record_type *type);

bool records_read_strings(struct reader *reader, const struct node *node, const struct key *field,
                          string_list *list);

bool records_check_count(struct reader *reader, const struct node *list, const struct key *key);

/* credentials.files and credentials.envVars, whose entries become denials or masks. */
bool records_read_credentials(struct reader *reader, const struct node *node,
                              const struct key *key);
