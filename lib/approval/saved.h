/* Hosts that were approved for good. They have a policy file of their own. */
#pragma once

#include "lib/approval/request.h"
#include "lib/base/error.h"

/* Whether `text` can be read as the policy file at `path`. */
typedef bool approval_file_check(struct arena *arena, const char *path, const char *text,
                                 struct error *err);

/*
 * Adds the request's hosts to the file at `path`, for its account if it has one, and keeps every
 * byte that was there. On failure the file is as it was. Writers take turns by the file `lock`.
 */
bool approval_save(const struct approval_request *request, struct arena *arena, const char *path,
                   const char *lock, const char *by, approval_file_check *check, struct error *err);
