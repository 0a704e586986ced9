#include "lib/daemon/audit_events.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WRITE_LIMIT = 256 /* records under one hold of the log's lock */
};

static const char *const kinds[] = {
    [SOURCE_SUPERVISOR] = " step exec change file dropped ",
    [SOURCE_PROXY] = " connection secret http closed dropped ",
};

static const char ids[] = " run step parent login ";
static const char texts[] = " text directory program verdict rule path to action access grant "
                            "host name method cause ";
static const char numbers[] = " count pid ppid port status sent received ";
static const char switches[] = " tree cut ";

static bool is_among(const char *words, const char *word, size_t length)
{
    char spaced[32];

    snprintf(spaced, sizeof(spaced), " %.*s ", (int)length, word);
    return length < sizeof(spaced) - 2 && !memchr(word, ' ', length) && strstr(words, spaced);
}

static void take_field(struct record *record, struct arena *arena, const char *entry)
{
    size_t length = strcspn(entry, "=");
    const char *name = arena_strndup(arena, entry, length);
    const char *value = entry + length + (entry[length] == '=');

    if (!strcmp(name, "argv"))
        record_item(record, name, value);
    else if (is_among(ids, name, length))
        record_text(record, name, audit_id(arena, value) ?: "");
    else if (is_among(texts, name, length))
        record_text(record, name, value);
    else if (is_among(numbers, name, length))
        record_number(record, name, strtol(value, NULL, 10));
    else if (is_among(switches, name, length))
        record_switch(record, name, true);
}

void events_take(string_list *batch, struct arena *arena, struct message *message)
{
    while (!message_complete(message) && !message->broken)
        VEC_PUSH(arena, batch, arena_strdup(arena, message_get_text(message)));
}

bool events_write(const struct audit *audit, enum event_source source, const string_list *batch,
                  struct error *err)
{
    struct record records[WRITE_LIMIT];
    struct arena arena = {0};
    size_t count = 0;
    bool taking = false;
    bool good = true;

    VEC_EACH (entry, batch) {
        if (strncmp(*entry, "event=", strlen("event=")) != 0) {
            if (taking)
                take_field(&records[count - 1], &arena, *entry);
            continue;
        }
        const char *kind = *entry + strlen("event=");
        if (count == WRITE_LIMIT) {
            good &= record_write_all(records, count, err);
            count = 0;
        }
        taking = is_among(kinds[source], kind, strlen(kind));
        if (taking)
            records[count++] = record_start(audit, kind);
    }
    arena_free(&arena);
    return (!count || record_write_all(records, count, err)) && good;
}
