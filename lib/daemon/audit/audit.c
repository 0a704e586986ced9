#include "lib/daemon/audit/audit.h"

#include "lib/base/io.h"
#include "lib/daemon/folders.h"
#include "lib/daemon/places.h"

#include <string.h>

enum {
    ID_LIMIT = 32
};

bool audit_prepare(struct error *err)
{
    AUTO_CLOSE int budgets = -1;
    AUTO_CLOSE int head = -1;
    AUTO_CLOSE int logs = -1;

    return folder_make(&budgets, RUN_FOLDER, FOLDER_PUBLIC, err) &&
           folder_make(&head, STATE_FOLDER, FOLDER_PUBLIC, err) &&
           folder_make(&logs, AUDIT_FOLDER, FOLDER_GROUP, err);
}

const char *audit_id(struct arena *arena, const char *id)
{
    size_t length = id ? strspn(id, "0123456789abcdef") : 0;

    return length && length <= ID_LIMIT && !id[length] ? arena_strdup(arena, id) : NULL;
}

void audit_take(string_list *batch, struct arena *arena, struct message *message)
{
    while (!message_complete(message) && !message->broken)
        VEC_PUSH(arena, batch, arena_strdup(arena, message_get_text(message)));
}

void record_text(struct record *record, const char *name, const char *text)
{
    if (text)
        VEC_PUSH(&record->arena, &record->fields,
                 arena_printf(&record->arena, "%s=%s", name, text));
}

struct record record_start(const struct audit *audit, const char *event)
{
    struct record record = {.audit = audit};

    record_text(&record, "event", event);
    return record;
}

void record_number(struct record *record, const char *name, long number)
{
    record_text(record, name, arena_printf(&record->arena, "%ld", number));
}

void record_ending(struct record *record, const int *status, long milliseconds)
{
    record_number(record, "exit", status ? *status : -1);
    record_number(record, "duration", milliseconds);
}

void record_write(struct record *record)
{
    struct error ignored; /* the log gets a mark, and syslog the cause */

    record->audit->write(record->audit, SOURCE_OWN, &record->fields, &ignored);
    arena_free(&record->arena);
}
