/*
 * Records on their way from the process that saw something to the one that writes the log.
 *
 * An event is a list of "NAME=VALUE" texts, of which the first is "event=KIND". A batch is such
 * lists one after another. The writer trusts none of it: it takes only the kinds that the sender
 * may report and the fields of its own table, and says itself when, and for which account.
 */
#pragma once

#include "lib/daemon/audit.h"
#include "lib/wire/message.h"

enum {
    EVENTS_BATCH_LIMIT = 16 << 20 /* bytes */
};

enum event_source {
    SOURCE_SUPERVISOR,
    SOURCE_PROXY,
};

/* Adds the texts of a message to a batch. */
void events_take(string_list *batch, struct arena *arena, struct message *message);

/* Writes a batch to the log. Fails as record_write_all does. */
bool events_write(const struct audit *audit, enum event_source source, const string_list *batch,
                  struct error *err);
