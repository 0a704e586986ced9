/*
 * Hosts that were approved for a time. Each approval is a file in the folder of requests, and
 * answers the same request of the same account until it runs out, or the machine restarts.
 */
#pragma once

#include "lib/approval/request.h"
#include "lib/base/error.h"

#include <time.h>

bool timed_save(struct arena *arena, const char *folder, const struct approval_request *request,
                const char *by, time_t until, struct error *err);

/* Who approved it, if that still holds; else NULL. */
const char *timed_find(time_t *until, struct arena *arena, const char *folder,
                       const struct approval_request *request);
