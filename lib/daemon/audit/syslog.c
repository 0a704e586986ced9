#include "lib/daemon/audit/syslog.h"

#include <json-c/json.h>
#include <string.h>
#include <syslog.h>

enum {
    PART_LIMIT = 1 << 10 /* collectors cut longer lines, which would spoil the JSON */
};

/* The first row that matches a record gives its priority. All others are LOG_INFO. */
static int priority_of(json_object *record)
{
    static const struct {
        const char *field, *value;
        int priority;
    } rows[] = {
        /* Something does not work. */
        {"ok", "false", LOG_ERR},
        {"event", "dropped", LOG_ERR},
        /* Something was refused. */
        {"event", "refused", LOG_WARNING},
        {"event", "file", LOG_WARNING},
        {"event", "unauthorized", LOG_WARNING},
        {"verdict", "refused", LOG_WARNING},
        {"verdict", "denied", LOG_WARNING},
        {"verdict", "timeout", LOG_WARNING},
        {"verdict", "failed", LOG_WARNING},
        /* Someone changed the rules, or wants an exception. */
        {"event", "admin", LOG_NOTICE},
        {"event", "reload", LOG_NOTICE},
        {"event", "request", LOG_NOTICE},
        {"event", "answer", LOG_NOTICE},
        {"event", "outside", LOG_NOTICE},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        json_object *value = json_object_object_get(record, rows[i].field);
        if (value && !strcmp(json_object_get_string(value), rows[i].value))
            return rows[i].priority;
    }
    return LOG_INFO;
}

static void add_string(json_object *record, const char *name, const char *text, size_t length)
{
    json_object_object_add(record, name, json_object_new_string_len(text, (int)length));
}

/* A long text goes in numbered parts, each with the other fields, so that padding hides nothing. */
static void send_in_parts(json_object *record, const char *name, const char *whole)
{
    struct arena arena = {0};
    const char *rest = arena_strdup(&arena, whole);

    for (long part = 1; *rest; part++) {
        size_t length = audit_fitting_length(rest, PART_LIMIT);
        add_string(record, name, rest, length);
        json_object_object_add(record, "part", json_object_new_int64(part));
        syslog(priority_of(record), "%s", audit_format(record));
        rest += length;
    }
    arena_free(&arena);
}

void audit_syslog_send(const struct audit_line *line, const struct audit_head *head)
{
    json_object *record = line->json;
    const char *name = json_object_object_get(record, "argv") ? "argv" : "text";
    const char *text = json_object_get_string(json_object_object_get(record, name)) ?: "";

    if (line->hash)
        add_string(record, "hash", line->hash, strlen(line->hash));
    if (line->syslog_only) {
        json_object_object_add(record, "head", json_object_new_int64(head->seq));
        add_string(record, "hash", head->hash, strlen(head->hash));
    }
    if (strlen(text) > PART_LIMIT)
        send_in_parts(record, name, text);
    else
        syslog(priority_of(record), "%s", audit_format(record));
}
