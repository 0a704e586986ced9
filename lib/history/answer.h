/* Answers a request for a workspace's history, with the rights of the process that calls. */
#pragma once

#include "lib/history/query.h"

/* A failure reaches the sink as an ITEM_ERROR. */
void history_answer(const struct history *history, const struct history_request *request);
