/*
 * Counts the audit log's records for sbxctl metrics. A counter must not fall when the log's oldest
 * file is dropped, and a scrape should not read the whole log. So the totals are kept in
 * METRICS_FILE, with the place in the log up to which they count.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <json-c/json.h>

/*
 * Brings that file up to date, which takes root. Returns an object that the caller frees, or NULL:
 * for each account, or "" for none, an object of totals by "EVENT" or "EVENT VERDICT".
 */
json_object *log_counts_update(struct arena *arena, struct error *err);
