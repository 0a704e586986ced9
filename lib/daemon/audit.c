#include "lib/daemon/audit.h"

#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/daemon/audit_budget.h"
#include "lib/daemon/audit_file.h"
#include "lib/daemon/audit_secrets.h"
#include "lib/daemon/audit_syslog.h"
#include "lib/daemon/folders.h"
#include "lib/daemon/places.h"
#include "lib/host/percent.h"

#include <errno.h>
#include <json-c/json.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <syslog.h>
#include <time.h>

enum {
    TEXT_LIMIT = 128 << 10, /* the kernel's for one argument, so a -c string is whole */
    SHORT_TEXT = 256,       /* what is left of each text where a budget runs low */
    ID_LIMIT = 32,
};

bool audit_prepare(struct error *err)
{
    AUTO_CLOSE int budgets = -1;
    AUTO_CLOSE int head = -1;
    AUTO_CLOSE int logs = -1;

    openlog("sbxpolicyd", LOG_PID, LOG_AUTHPRIV);
    return folder_make(&budgets, RUN_FOLDER, FOLDER_PUBLIC, err) &&
           folder_make(&head, STATE_FOLDER, FOLDER_PUBLIC, err) &&
           folder_make(&logs, AUDIT_FOLDER, FOLDER_GROUP, err);
}

const char *audit_id(struct arena *arena, const char *id)
{
    size_t length = id ? strspn(id, "0123456789abcdef") : 0;

    return length && length <= ID_LIMIT && !id[length] ? arena_strdup(arena, id) : NULL;
}

static void add_string(struct record *record, const char *name, const char *text)
{
    if (text)
        json_object_object_add(record->json, name, json_object_new_string(text));
}

static void add_time(struct record *record, const char *name, struct timespec when)
{
    char text[64];
    struct tm parts;
    size_t used = strftime(text, sizeof(text), "%FT%T", gmtime_r(&when.tv_sec, &parts));

    snprintf(text + used, sizeof(text) - used, ".%03ldZ", when.tv_nsec / 1000000);
    add_string(record, name, text);
}

/* Readers find `time` without parsing, as it comes first. */
struct record record_start(const struct audit *audit, const char *event)
{
    struct record record = {audit, json_object_new_object(), 0};
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    add_time(&record, "time", now);
    add_string(&record, "event", event);
    add_string(&record, "account", audit->account);
    if (audit->account)
        record_number(&record, "uid", audit->uid);
    add_string(&record, "run", audit->run);
    add_string(&record, "session", audit->session);
    add_string(&record, "step", audit->run);
    add_string(&record, "login", audit->login);
    return record;
}

static json_object *cut_string(struct record *record, const char *text, size_t limit)
{
    size_t length = audit_fitting_length(text, limit);

    if (text[length])
        record_switch(record, "cut", true);
    return json_object_new_string_len(text, (int)length);
}

/* A text is shown decoded only if its percent-encoding, as of a URL, would carry a secret. */
static const char *redact(struct arena *arena, const char *text, const string_list *secrets)
{
    text = text_redact(arena, text, secrets);
    if (!secrets->count || !strchr(text, '%'))
        return text;
    size_t length = strlen(text);
    char *decoded = percent_decode(arena, text, &length);
    for (char *nul = decoded; (nul = memchr(nul, '\0', length - (size_t)(nul - decoded)));)
        *nul = '?';
    const char *redacted = text_redact(arena, decoded, secrets);
    return redacted == decoded ? text : redacted;
}

static json_object *safe_string(struct record *record, const char *before, const char *text,
                                size_t limit)
{
    struct arena arena = {0};
    const char *hidden =
        audit_hide_secrets(&arena, before, redact(&arena, text, &record->audit->secrets));
    json_object *string = cut_string(record, text_for_json(&arena, hidden), limit);

    arena_free(&arena);
    return string;
}

void record_text(struct record *record, const char *name, const char *text)
{
    if (*text)
        json_object_object_add(record->json, name, safe_string(record, "", text, TEXT_LIMIT));
}

void record_item(struct record *record, const char *name, const char *text)
{
    json_object *list = json_object_object_get(record->json, name);

    if (!list)
        json_object_object_add(record->json, name, list = json_object_new_array());
    if (record->listed >= TEXT_LIMIT) {
        record_switch(record, "cut", true);
        return;
    }
    size_t count = json_object_array_length(list);
    const char *before =
        count ? json_object_get_string(json_object_array_get_idx(list, count - 1)) : "";
    json_object_array_add(list, safe_string(record, before, text, TEXT_LIMIT - record->listed));
    record->listed += strlen(text) + sizeof("\"\"");
}

void record_number(struct record *record, const char *name, long number)
{
    json_object_object_add(record->json, name, json_object_new_int64(number));
}

void record_switch(struct record *record, const char *name, bool on)
{
    json_object_object_add(record->json, name, json_object_new_boolean(on));
}

void record_ending(struct record *record, const int *status, long milliseconds)
{
    char text[32];

    if (!status) {
        json_object_object_add(record->json, "exit", NULL);
    } else if (WIFSIGNALED(*status)) {
        record_number(record, "exit", 128 + WTERMSIG(*status));
        record_number(record, "signal", WTERMSIG(*status));
    } else {
        record_number(record, "exit", WEXITSTATUS(*status));
    }
    snprintf(text, sizeof(text), "%ld.%03ld", milliseconds / 1000, milliseconds % 1000);
    json_object_object_add(record->json, "duration",
                           json_object_new_double_s((double)milliseconds / 1000, text));
}

/* Leaves the start of each text, and of each array. */
static void shorten(struct record *record)
{
    record_switch(record, "cut", true);
    json_object_object_foreach(record->json, name, value)
    {
        if (json_object_is_type(value, json_type_string))
            json_object_object_add(record->json, name,
                                   cut_string(record, json_object_get_string(value), SHORT_TEXT));
        if (!json_object_is_type(value, json_type_array))
            continue;
        size_t kept = 0;
        for (size_t used = 0; used < SHORT_TEXT && kept < json_object_array_length(value); kept++) {
            const char *text = json_object_get_string(json_object_array_get_idx(value, kept));
            used += strlen(text) + 1;
            json_object_array_put_idx(value, kept, cut_string(record, text, SHORT_TEXT));
        }
        json_object_array_del_idx(value, kept, json_object_array_length(value) - kept);
    }
}

/* One call of record_write_all. */
struct writing {
    const struct audit *audit;
    struct arena arena;
    struct audit_file file;
    struct budget budget;
    struct utsname system;
    struct audit_lines lines;
};

static void queue(struct writing *writing, struct record *record, bool to_file)
{
    record_text(record, "machine", writing->system.nodename);
    VEC_PUSH(&writing->arena, &writing->lines,
             (struct audit_line){.json = record->json, .syslog_only = !to_file});
}

/* Returns whether the budget takes the record, which it may have had shortened. */
static bool pay(struct writing *writing, struct record *record, enum budget_place place)
{
    if (!budget_is_ample(&writing->budget, place, record->json))
        shorten(record);
    return budget_take(&writing->budget, place, record->json);
}

static void mark_overruns(struct writing *writing, enum budget_place place)
{
    const struct audit account = {.account = writing->audit->account, .uid = writing->audit->uid};

    for (struct overrun overrun; budget_next_overrun(&writing->budget, place, &overrun);) {
        struct record mark = record_start(&account, "dropped");
        record_number(&mark, "count", overrun.count);
        add_string(&mark, "of", overrun.kind);
        add_time(&mark, "since", (struct timespec){.tv_sec = overrun.since});
        add_string(&mark, "cause",
                   place == BUDGET_FILE ? "over the account's budget"
                                        : "over the account's budget for syslog; see the file");
        queue(writing, &mark, place == BUDGET_FILE);
    }
}

static void mark_losses(struct writing *writing)
{
    const struct audit_head *head = &writing->file.head;
    const struct audit nobody = {0};

    if (!head->lost)
        return;
    struct record mark = record_start(&nobody, "dropped");
    record_number(&mark, "count", head->lost);
    add_time(&mark, "since", (struct timespec){.tv_sec = head->lost_since});
    add_string(&mark, "cause",
               arena_printf(&writing->arena, "the log could not be written: %s",
                            strerror((int)head->lost_cause)));
    queue(writing, &mark, true);
}

/* Under the lock. Afterwards `lines` has what syslog is to get. */
static void choose_for_syslog(struct writing *writing, size_t first, size_t end)
{
    for (struct audit_line *line = writing->lines.items + first; line < writing->lines.items + end;
         line++)
        line->withheld = !pay(writing, &(struct record){.json = line->json}, BUDGET_SYSLOG);
    mark_overruns(writing, BUDGET_SYSLOG);
}

bool record_write_all(struct record *records, size_t count, struct error *err)
{
    struct writing writing = {.audit = records[0].audit};
    const struct audit *audit = writing.audit;
    bool good = true;

    uname(&writing.system);
    audit_file_open(&writing.file, &writing.arena, audit->folder);
    budget_open(&writing.budget, &writing.arena, audit, writing.file.fd);
    mark_losses(&writing);
    size_t first = writing.lines.count;
    for (struct record *record = records; record < records + count; record++) {
        if (pay(&writing, record, BUDGET_FILE))
            queue(&writing, record, true);
        else
            json_object_put(record->json);
    }
    const char *spent = budget_spent_kind(&writing.budget);
    if (spent)
        good = error_set(
            err, "this account has used up its budget for %s in the audit log; try again later",
            spent);
    size_t end = writing.lines.count;
    mark_overruns(&writing, BUDGET_FILE);
    if (!audit_file_append(&writing.file, &writing.lines, writing.lines.count - first)) {
        good = error_set(err, "cannot write %s: %m", writing.file.path);
        if (!audit->folder && !first)
            syslog(LOG_ERR, "%s", err->text);
        if (first)
            writing.lines.items[0].withheld = true;
    }
    if (!audit->folder)
        choose_for_syslog(&writing, first, end);
    budget_close(&writing.budget);
    audit_file_close(&writing.file);
    VEC_EACH (line, &writing.lines) {
        if (!audit->folder && !line->withheld)
            audit_syslog_send(line, &writing.file.head);
        json_object_put(line->json);
    }
    arena_free(&writing.arena);
    return good;
}

void record_write(struct record *record)
{
    struct error ignored; /* the log gets a mark, and syslog the cause */

    record_write_all(record, 1, &ignored);
}
