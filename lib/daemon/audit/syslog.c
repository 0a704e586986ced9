#include "lib/daemon/audit/syslog.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/daemon/audit/entry.h"

#include <errno.h>
#include <json-c/json.h>
#include <paths.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

enum {
    PART_LIMIT = 1 << 10, /* collectors cut longer lines, which would spoil the JSON */
    /* All writers together wait for syslog this long at once, and for a tenth of the time. */
    PATIENCE_MS = 2000,
    WAIT_SHARE = 10,
};

/* syslog(3) would wait without end, and does not say when it drops a message. */
static struct {
    int socket;
    bool is_stream;
} collector = {.socket = -1};

static bool connect_as(int type)
{
    const struct sockaddr_un address = {AF_UNIX, _PATH_LOG};
    AUTO_CLOSE int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
        return false;
    collector.socket = io_take(&fd);
    collector.is_stream = type == SOCK_STREAM;
    return true;
}

bool audit_syslog_open(void)
{
    return collector.socket >= 0 || connect_as(SOCK_DGRAM) ||
           (errno == EPROTOTYPE && connect_as(SOCK_STREAM));
}

/* Waits for room until `deadline`. Connects anew once, as syslog may have been restarted. */
static bool deliver(const char *message, long deadline)
{
    for (int tries = 2; tries && audit_syslog_open();) {
        size_t length = strlen(message) + collector.is_stream; /* there a NUL ends it */
        ssize_t sent = send(collector.socket, message, length, MSG_NOSIGNAL);
        if (sent == (ssize_t)length)
            return true;
        if (sent >= 0 || errno != EAGAIN) {
            io_close(&collector.socket);
            tries--;
        } else if (clock_until(deadline)) {
            poll(&(struct pollfd){collector.socket, POLLOUT, 0}, 1, clock_until(deadline));
        } else {
            break;
        }
    }
    return false;
}

static bool send_text(int priority, const char *text, long deadline)
{
    struct arena arena = {0};
    struct tm parts;
    char when[32];

    strftime(when, sizeof(when), "%b %e %T", localtime_r(&(time_t){time(NULL)}, &parts));
    bool sent = deliver(arena_printf(&arena, "<%d>%s sbxpolicyd[%d]: %s", LOG_AUTHPRIV | priority,
                                     when, getpid(), text),
                        deadline);
    arena_free(&arena);
    return sent;
}

void audit_syslog_complain(const char *text)
{
    send_text(LOG_ERR, text, 0);
}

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

static bool send_record(json_object *record, long deadline)
{
    return send_text(priority_of(record), audit_format(record), deadline);
}

/* A long text goes in numbered parts, each with the other fields, so that padding hides nothing. */
static bool send_in_parts(json_object *record, const char *name, const char *whole, long deadline)
{
    struct arena arena = {0};
    const char *rest = arena_strdup(&arena, whole);
    bool sent = true;

    for (long part = 1; sent && *rest; part++) {
        size_t length = audit_fitting_length(rest, PART_LIMIT);
        add_string(record, name, rest, length);
        json_object_object_add(record, "part", json_object_new_int64(part));
        sent = send_record(record, deadline);
        rest += length;
    }
    arena_free(&arena);
    return sent;
}

static bool send_line(const struct audit_line *line, const struct audit_head *head, long deadline)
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
    return strlen(text) > PART_LIMIT ? send_in_parts(record, name, text, deadline)
                                     : send_record(record, deadline);
}

/* Never waits. Fails while syslog still takes nothing. */
static bool mark_gap(struct audit_head *head, const char *machine)
{
    const struct audit nobody = {0};
    struct entry mark = entry_start(&nobody, "dropped");

    entry_number(&mark, "count", head->unsent);
    entry_time(&mark, "since", (struct timespec){.tv_sec = head->unsent_since});
    entry_word(&mark, "cause", "syslog did not take them; see the file");
    entry_text(&mark, "machine", machine);
    bool sent = send_line(&(struct audit_line){.json = mark.json, .syslog_only = true}, head, 0);
    json_object_put(mark.json);
    if (sent)
        head->unsent = 0;
    return sent;
}

void audit_syslog_send(const struct audit_lines *lines, struct audit_head *head,
                       const char *machine)
{
    long start = clock_now();
    const long longest = (long)PATIENCE_MS * WAIT_SHARE;

    /* It lies further ahead only if the clock has started anew with the machine. */
    if (head->patient_at < start || head->patient_at > start + longest)
        head->patient_at = start;
    long deadline = start + PATIENCE_MS - (head->patient_at - start) / WAIT_SHARE;
    bool is_taking = !head->unsent || mark_gap(head, machine);
    VEC_EACH (line, lines) {
        if (line->withheld || (is_taking && send_line(line, head, deadline)))
            continue;
        if (!head->unsent++)
            head->unsent_since = time(NULL);
    }
    long end = clock_now();
    head->patient_at = MIN(head->patient_at + (end - start) * WAIT_SHARE, end + longest);
}
