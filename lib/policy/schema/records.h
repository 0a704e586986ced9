/* Reads the entries of a list of records, by the fields of their type. */
#pragma once

#include "lib/policy/schema/reader.h"
#include "lib/policy/schema/record_types.h"

enum {
    RECORDS_LIMIT = 1000 /* in one list */
};

/* Returns NULL after an error, which names `key`. */
void *record_read(struct reader *reader, const struct node *node, const struct key *key,
                  const struct record_type *type);

bool records_read_strings(struct reader *reader, const struct node *node, const struct key *field,
                          string_list *list);

bool records_check_count(struct reader *reader, const struct node *list, const struct key *key);

/* credentials.files and credentials.envVars, whose entries become denials or masks. */
bool records_read_credentials(struct reader *reader, const struct node *node,
                              const struct key *key);
