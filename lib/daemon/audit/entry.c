#include "lib/daemon/audit/entry.h"

#include "lib/base/text.h"
#include "lib/daemon/audit/file.h"
#include "lib/daemon/audit/key.h"
#include "lib/daemon/audit/secrets.h"
#include "lib/host/percent.h"

#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum {
    TEXT_LIMIT = 128 << 10, /* the kernel's for one argument, so a -c string is whole */
    SHORT_TEXT = 256,       /* what is left of each text where a budget runs low */
};

/* What a supervisor and a proxy may report. SOURCE_OWN may use any kind, and any name for a text.
 */
static const char *const kinds[] = {
    [SOURCE_SUPERVISOR] = " step exec change file dropped ",
    [SOURCE_PROXY] = " connection secret http traffic closed dropped ",
};

static const char ids[] = " run step parent login connection ";
static const char texts[] = " text directory program verdict rule path to action access grant "
                            "host name method cause ";
static const char numbers[] = " count pid ppid port status sent received ";
static const char switches[] = " tree cut ";

void entry_word(struct entry *entry, const char *name, const char *text)
{
    if (text)
        json_object_object_add(entry->json, name, json_object_new_string(text));
}

void entry_time(struct entry *entry, const char *name, struct timespec when)
{
    char text[64];
    struct tm parts;
    size_t used = strftime(text, sizeof(text), "%FT%T", gmtime_r(&when.tv_sec, &parts));

    snprintf(text + used, sizeof(text) - used, ".%03ldZ", when.tv_nsec / 1000000);
    entry_word(entry, name, text);
}

static void entry_switch(struct entry *entry, const char *name, bool on)
{
    json_object_object_add(entry->json, name, json_object_new_boolean(on));
}

/* Readers find `time` without parsing, as it comes first. */
struct entry entry_start(const struct audit *audit, const char *event)
{
    struct entry entry = {audit, json_object_new_object(), 0};
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    entry_time(&entry, "time", now);
    entry_word(&entry, "event", event);
    entry_word(&entry, "account", audit->account);
    if (audit->account)
        entry_number(&entry, "uid", audit->uid);
    entry_word(&entry, "run", audit->run);
    entry_word(&entry, "session", audit->session);
    entry_word(&entry, "step", audit->run);
    entry_word(&entry, "login", audit->login);
    return entry;
}

static json_object *cut_string(struct entry *entry, const char *text, size_t limit)
{
    size_t length = audit_fitting_length(text, limit);

    if (text[length])
        entry_switch(entry, "cut", true);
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

static json_object *safe_string(struct entry *entry, const char *before, const char *text,
                                size_t limit)
{
    struct arena arena = {0};
    const char *hidden =
        audit_hide_secrets(&arena, before, redact(&arena, text, &entry->audit->secrets));
    json_object *string = cut_string(entry, text_for_json(&arena, hidden), limit);

    arena_free(&arena);
    return string;
}

void entry_text(struct entry *entry, const char *name, const char *text)
{
    if (*text)
        json_object_object_add(entry->json, name, safe_string(entry, "", text, TEXT_LIMIT));
}

static void entry_item(struct entry *entry, const char *name, const char *text)
{
    json_object *list = json_object_object_get(entry->json, name);

    if (!list)
        json_object_object_add(entry->json, name, list = json_object_new_array());
    if (entry->listed >= TEXT_LIMIT) {
        entry_switch(entry, "cut", true);
        return;
    }
    size_t count = json_object_array_length(list);
    const char *before =
        count ? json_object_get_string(json_object_array_get_idx(list, count - 1)) : "";
    json_object_array_add(list, safe_string(entry, before, text, TEXT_LIMIT - entry->listed));
    entry->listed += strlen(text) + sizeof("\"\"");
}

void entry_number(struct entry *entry, const char *name, long number)
{
    json_object_object_add(entry->json, name, json_object_new_int64(number));
}

/* `status` is as from wait, or negative if that is not known. */
static void add_exit(struct entry *entry, int status)
{
    if (status < 0) {
        json_object_object_add(entry->json, "exit", NULL);
    } else if (WIFSIGNALED(status)) {
        entry_number(entry, "exit", 128 + WTERMSIG(status));
        entry_number(entry, "signal", WTERMSIG(status));
    } else {
        entry_number(entry, "exit", WEXITSTATUS(status));
    }
}

static void add_duration(struct entry *entry, long milliseconds)
{
    char text[32];

    snprintf(text, sizeof(text), "%ld.%03ld", milliseconds / 1000, milliseconds % 1000);
    json_object_object_add(entry->json, "duration",
                           json_object_new_double_s((double)milliseconds / 1000, text));
}

void entry_shorten(struct entry *entry)
{
    entry_switch(entry, "cut", true);
    json_object_object_foreach(entry->json, name, value)
    {
        if (json_object_is_type(value, json_type_string))
            json_object_object_add(entry->json, name,
                                   cut_string(entry, json_object_get_string(value), SHORT_TEXT));
        if (!json_object_is_type(value, json_type_array))
            continue;
        size_t kept = 0;
        for (size_t used = 0; used < SHORT_TEXT && kept < json_object_array_length(value); kept++) {
            const char *text = json_object_get_string(json_object_array_get_idx(value, kept));
            used += strlen(text) + 1;
            json_object_array_put_idx(value, kept, cut_string(entry, text, SHORT_TEXT));
        }
        json_object_array_del_idx(value, kept, json_object_array_length(value) - kept);
    }
}

static bool is_among(const char *words, const char *word, size_t length)
{
    char spaced[32];

    snprintf(spaced, sizeof(spaced), " %.*s ", (int)length, word);
    return length < sizeof(spaced) - 2 && !memchr(word, ' ', length) && strstr(words, spaced);
}

static void take_own_field(struct entry *entry, struct arena *arena, const char *name,
                           const char *value)
{
    long number = strtol(value, NULL, 10);

    if (!strcmp(name, "exit")) {
        add_exit(entry, (int)number);
    } else if (!strcmp(name, "duration")) {
        add_duration(entry, number);
    } else if (!strcmp(name, "ok")) {
        entry_switch(entry, name, number);
    } else if (!strcmp(name, "loginuid")) {
        entry_number(entry, name, number);
    } else if (!strcmp(name, "methods")) {
        struct login_proof proof = audit_read_methods(arena, value);
        entry_text(entry, "method", proof.method);
        entry_text(entry, "key", proof.key);
    } else {
        entry_text(entry, name, value);
    }
}

static void take_field(struct entry *entry, enum audit_source source, const char *field)
{
    struct arena arena = {0};
    size_t length = strcspn(field, "=");
    const char *name = arena_strndup(&arena, field, length);
    const char *value = field + length + (field[length] == '=');

    if (!strcmp(name, "argv"))
        entry_item(entry, name, value);
    else if (is_among(ids, name, length))
        entry_word(entry, name, audit_id(&arena, value));
    else if (is_among(texts, name, length))
        entry_text(entry, name, value);
    else if (is_among(numbers, name, length))
        entry_number(entry, name, strtol(value, NULL, 10));
    else if (is_among(switches, name, length))
        entry_switch(entry, name, true);
    else if (source == SOURCE_OWN)
        take_own_field(entry, &arena, name, value);
    arena_free(&arena);
}

static const char *kind_in(const char *field)
{
    return strncmp(field, "event=", strlen("event=")) ? NULL : field + strlen("event=");
}

bool entry_next(struct entry *entry, const struct audit *audit, enum audit_source source,
                string_list *rest)
{
    bool found = false;

    for (; rest->count && !(found && kind_in(*rest->items)); rest->items++, rest->count--) {
        const char *kind = kind_in(*rest->items);
        if (found)
            take_field(entry, source, *rest->items);
        if (!kind || (source != SOURCE_OWN && !is_among(kinds[source], kind, strlen(kind))))
            continue;
        *entry = entry_start(audit, kind);
        found = true;
    }
    return found;
}
