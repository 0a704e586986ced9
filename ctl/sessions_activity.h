/* What a session runs, and who started that. */
#pragma once

#include "ctl/sessions.h"

/* The names of its commands' processes, each once. */
string_list activity_programs(const struct listed_session *session, struct arena *arena);

/* The login behind a call, if we can read the log. Else the program that called sbxsh. */
const char *activity_starter(const struct listed_session *session, const struct listed_call *call,
                             struct arena *arena);
