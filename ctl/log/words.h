/* One record in words, for people. Texts are not yet escaped for a terminal. */
#pragma once

#include "ctl/display.h"
#include "ctl/log/reader.h"

/* All that it says besides its time, account, kind and step. */
const char *log_describe(struct arena *arena, json_object *record);

/* Who logged in, from a `login` record. */
const char *log_describe_login(struct arena *arena, json_object *record);

/* Red for a refusal or a gap, yellow for an exception or a change of the rules. */
enum colour log_colour(json_object *record);

const char *log_bytes(struct arena *arena, long bytes);

/* The id of its step, or "". Records of 0.1.0 have only that of their call. */
const char *log_step(json_object *record);
