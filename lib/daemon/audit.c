#include "lib/daemon/audit.h"

#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/daemon/folders.h"
#include "lib/daemon/places.h"

#include <bsd/libutil.h>
#include <errno.h>
#include <fcntl.h>
#include <json-c/json.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

enum {
    FILE_LIMIT = 16 << 20,
    TEXT_LIMIT = 128 << 10,      /* the kernel's for one argument, so a -c string is whole */
    SYSLOG_TEXT_LIMIT = 1 << 10, /* collectors cut longer lines, which would spoil the JSON */
};

bool audit_prepare(struct error *err)
{
    AUTO_CLOSE int locks = -1;
    AUTO_CLOSE int logs = -1;

    openlog("sbxpolicyd", LOG_PID, LOG_AUTHPRIV);
    return folder_make(&locks, RUN_FOLDER, FOLDER_PUBLIC, err) &&
           folder_make(&logs, AUDIT_FOLDER, FOLDER_GROUP, err);
}

static void add_string(struct record *record, const char *name, const char *text)
{
    json_object_object_add(record->json, name, json_object_new_string(text));
}

struct record record_start(const struct audit *audit, const char *event)
{
    struct record record = {audit, json_object_new_object()};
    char time[64];
    struct timespec now;
    struct tm parts;

    clock_gettime(CLOCK_REALTIME, &now);
    size_t used = strftime(time, sizeof(time), "%FT%T", gmtime_r(&now.tv_sec, &parts));
    snprintf(time + used, sizeof(time) - used, ".%03ldZ", now.tv_nsec / 1000000);
    add_string(&record, "time", time);
    add_string(&record, "event", event);
    if (audit->account) {
        add_string(&record, "account", audit->account);
        record_number(&record, "uid", audit->uid);
    }
    if (audit->run)
        add_string(&record, "run", audit->run);
    if (audit->session)
        add_string(&record, "session", audit->session);
    return record;
}

/* Never ends within a character. */
static size_t fitting_length(const char *text, size_t limit)
{
    size_t length = strnlen(text, limit);

    while ((text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

void record_text(struct record *record, const char *name, const char *text)
{
    struct arena arena = {0};
    const char *safe = text_for_json(&arena, text_redact(&arena, text, &record->audit->secrets));
    size_t length = fitting_length(safe, TEXT_LIMIT);

    if (length)
        add_string(record, name, arena_strndup(&arena, safe, length));
    if (safe[length])
        record_switch(record, "cut", true);
    arena_free(&arena);
}

void record_number(struct record *record, const char *name, long number)
{
    json_object_object_add(record->json, name, json_object_new_int64(number));
}

void record_switch(struct record *record, const char *name, bool on)
{
    json_object_object_add(record->json, name, json_object_new_boolean(on));
}

void record_seconds(struct record *record, const char *name, long milliseconds)
{
    char text[32];

    snprintf(text, sizeof(text), "%ld.%03ld", milliseconds / 1000, milliseconds % 1000);
    json_object_object_add(record->json, name,
                           json_object_new_double_s((double)milliseconds / 1000, text));
}

void record_unknown(struct record *record, const char *name)
{
    json_object_object_add(record->json, name, NULL);
}

static const char *format(const struct record *record)
{
    return json_object_to_json_string_ext(record->json, JSON_C_TO_STRING_NOSLASHESCAPE);
}

static void rotate(struct arena *arena)
{
    for (int age = AUDIT_FILES - 1; age > 0; age--)
        rename(age > 1 ? arena_printf(arena, AUDIT_LOG ".%d", age - 1) : AUDIT_LOG,
               arena_printf(arena, AUDIT_LOG ".%d", age));
}

/* Each line opens the log afresh, so that an admin's own rotation needs no signal. */
static bool append(struct arena *arena, const char *json)
{
    const char *line = arena_printf(arena, "%s\n", json);
    /* Not the log or its folder, which any reader could lock. */
    AUTO_CLOSE int lock = flopen(RUN_FOLDER "/audit.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct stat info;

    if (lock >= 0 && stat(AUDIT_LOG, &info) == 0 && info.st_size >= FILE_LIMIT)
        rotate(arena);
    AUTO_CLOSE int fd =
        open(AUDIT_LOG, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0640);
    if (fd < 0 || fstat(fd, &info) < 0)
        return false;
    if (io_write_all(fd, line, strlen(line)))
        return true;
    /* Half a line would spoil the next one too. */
    int cause = errno;
    if (ftruncate(fd, info.st_size) == 0)
        errno = cause;
    return false;
}

/* The first row that matches a record gives its priority. All others are LOG_INFO. */
static int priority_of(const struct record *record)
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
        json_object *value = json_object_object_get(record->json, rows[i].field);
        if (value && !strcmp(json_object_get_string(value), rows[i].value))
            return rows[i].priority;
    }
    return LOG_INFO;
}

/* A long text goes in numbered parts, each with the other fields, so that padding hides nothing. */
static void send_to_syslog(struct record *record, struct arena *arena)
{
    const char *whole = json_object_get_string(json_object_object_get(record->json, "text"));

    if (!whole || strlen(whole) <= SYSLOG_TEXT_LIMIT) {
        syslog(priority_of(record), "%s", format(record));
        return;
    }
    const char *rest = arena_strdup(arena, whole);
    for (long part = 1; *rest; part++) {
        size_t length = fitting_length(rest, SYSLOG_TEXT_LIMIT);
        add_string(record, "text", arena_strndup(arena, rest, length));
        record_number(record, "part", part);
        syslog(priority_of(record), "%s", format(record));
        rest += length;
    }
}

void record_write(struct record *record)
{
    struct arena arena = {0};

    if (!append(&arena, format(record)))
        syslog(LOG_ERR, "cannot write " AUDIT_LOG ": %m");
    send_to_syslog(record, &arena);
    json_object_put(record->json);
    arena_free(&arena);
}
