/*
 * The last few values of each secret that any proxy of one account has held. A host may send back
 * what it got from an earlier session, from one that runs beside this, or from a proxy that died.
 *
 * They are in one file, which is encrypted by a key in the kernel's keyring. So no file gives a
 * value away, and all are gone when the machine restarts. The key belongs to the proxy's
 * user. Enrolled accounts share that user, so their files are root's, and the daemon opens them.
 */
#pragma once

#include "lib/policy/policy.h"
#include "proxy/mask/secrets.h"

struct ledger;

/* Before the proxy confines itself. Returns NULL if there is no keyring, or no place for the file.
 */
struct ledger *ledger_open(struct arena *arena, const struct policy *policy);

/* Whether another proxy has written to it since it was last read. */
bool ledger_has_news(const struct ledger *ledger);

/* Newest first. Each has only its name, slot, value, `roots` and `accounts`. */
secret_list ledger_read(struct ledger *ledger, struct arena *arena);

/* Adds the values that `secrets` would send, but for those that `earlier` would too. */
void ledger_add(struct ledger *ledger, const secret_list *secrets, const secret_list *earlier);
