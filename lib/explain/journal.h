/*
 * A standalone user's recent refusals, for sbxctl learn. The lines are records as the audit log has
 * them. The file lies among the caches, where no sandbox can write.
 */
#pragma once

#include "lib/explain/refusal.h"
#include "lib/host/host_target.h"

enum {
    JOURNAL_LIMIT = 64 << 10 /* at this size it becomes NAME.1, in the place of the one before */
};

const char *journal_path(struct arena *arena, const char *home);

/* A record that cannot be written is dropped: its note has been printed. */
void journal_add_file(struct arena *arena, const char *home, const struct refusal *refusal);
void journal_add_host(struct arena *arena, const char *home, const struct host_target *target,
                      const char *rule);

/* As host_target_parse, but it takes port 0, which a refused lookup has. */
bool journal_parse_host(struct host_target *target, const char *host, size_t length, uint16_t port);

/* Reads a proxy's notice, "blocked HOST:PORT: RULE". Returns the rule, or NULL for another line. */
const char *journal_parse_notice(struct host_target *target, const char *notice);
