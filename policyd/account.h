/* The account that a worker serves, as the system's databases have it. */
#pragma once

#include "policyd/worker.h"

/* Any user's name, home and groups. */
bool account_look_up(struct policy_account *account, struct arena *arena, uid_t uid,
                     struct error *err);

/* Sets the worker's `account` and `audit`. */
bool account_adopt(struct worker *worker, uid_t uid, struct error *err);

/* Has the audit leave out what root's store now holds for the account, and the values of
 * "NAME=VALUE" entries.
 */
void account_guard_secrets(struct worker *worker, const string_list *entries);

/* Ties later records to a session, if the caller's id for it is well-formed. */
void account_name_session(struct worker *worker, const char *id);

/* Loads the name service's modules once, which each worker would otherwise do anew. */
void account_prepare(void);
