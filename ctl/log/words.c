#include "ctl/log/words.h"

#include "lib/base/quote.h"

#include <bsd/libutil.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOGIN "{service}| from {from}|:{port}| by {by}| with key {key}"

/* Parts lie between bars. A part has one field, and is left out if the record lacks that. */
static const struct {
    const char *event;
    const char *form;
} forms[] = {
    {"login", LOGIN},
    {"command", "exit {exit}| after {duration}s| in {directory}|: {text}"},
    {"running", "in {directory}|: {text}"},
    {"step", "in {directory}|: {text}"},
    {"outside", "{rule}|: {text}"},
    {"refused", "{rule}"},
    {"exec", "{argv}| ({verdict})|: {rule}"},
    {"change", "{action}| {path}|{tree}/...| to {to}"},
    {"file", "{access}| {path}|: {rule}"},
    {"connection", "{host}|:{port}| ({verdict})|: {rule}"},
    {"http", "{method}| {host}|{path}| {status}"},
    {"closed", "{host}|:{port}|, sent {sent}|, received {received}|, by {program}"},
    {"traffic", "{host}|:{port}|, sent {sent} so far|, received {received}|, by {program}"},
    {"secret", "{name}| for {host}"},
    {"request", "{id}| {asks}|: {rule}"},
    {"answer", "{id}| {verdict}| by {by}|: {error}"},
    {"unauthorized", "{id}| by {by}|: {error}"},
    {"admin", "{action}| {target}| by {by}"},
    {"dropped", "{count} records| of {of}| since {since}|: {cause}"},
    {"reload", "{error}"},
};

const char *log_bytes(struct arena *arena, long bytes)
{
    char text[sizeof("9.9 MB")];

    humanize_number(text, sizeof(text), bytes, "B", HN_AUTOSCALE, HN_DECIMAL | HN_DIVISOR_1000);
    return arena_strdup(arena, text);
}

const char *log_step(json_object *record)
{
    return *log_text(record, "step") ? log_text(record, "step") : log_text(record, "run");
}

/* The program's path stands for the first word, which the caller may have chosen at will. */
static void put_words(FILE *out, struct arena *arena, json_object *record, json_object *words)
{
    const char *program = log_text(record, "program");

    for (size_t i = 0; i < json_object_array_length(words); i++) {
        const char *word = json_object_get_string(json_object_array_get_idx(words, i)) ?: "";
        if (i == 0 && *program)
            word = program;
        bool is_plain = *word && !strpbrk(word, " \t\n'\"\\$;&|<>()*?");
        fprintf(out, "%s%s", i ? " " : "", is_plain ? word : quote_for_shell(arena, word));
    }
}

static void put_part(FILE *out, struct arena *arena, json_object *record, char *part)
{
    const char *before = strsep(&part, "{");
    const char *name = strsep(&part, "}");
    json_object *value;

    if (!json_object_object_get_ex(record, name, &value))
        return;
    const char *text = json_object_get_string(value) ?: "unknown";
    if ((!strcmp(name, "port") && !strcmp(text, "0")) ||
        (!strcmp(name, "verdict") && !strcmp(text, "allowed")))
        return;
    fputs(ftell(out) ? before : before + strspn(before, ":, "), out);
    if (json_object_is_type(value, json_type_array))
        put_words(out, arena, record, value);
    else if (!strcmp(name, "sent") || !strcmp(name, "received"))
        fputs(log_bytes(arena, json_object_get_int64(value)), out);
    else if (!json_object_is_type(value, json_type_boolean))
        fputs(text, out);
    fputs(part, out);
}

static const char *fill_in(struct arena *arena, json_object *record, const char *form)
{
    char *rest = arena_strdup(arena, form);
    char *bytes = NULL;
    size_t length;
    FILE *out = open_memstream(&bytes, &length);

    while (out && rest)
        put_part(out, arena, record, strsep(&rest, "|"));
    const char *text = out && fclose(out) == 0 ? arena_strdup(arena, bytes) : "";
    free(bytes);
    return text;
}

const char *log_describe(struct arena *arena, json_object *record)
{
    const char *event = log_text(record, "event");

    if (!strcmp(event, "reload") && !*log_text(record, "error"))
        return "the managed policy is in force";
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (!strcmp(forms[i].event, event))
            return fill_in(arena, record, arena_printf(arena, "%s|{cut} [cut]", forms[i].form));
    return arena_strdup(arena, json_object_to_json_string(record));
}

const char *log_describe_login(struct arena *arena, json_object *record)
{
    return fill_in(arena, record, LOGIN);
}

enum colour log_colour(json_object *record)
{
    static const struct {
        const char *field, *value;
        enum colour colour;
    } rows[] = {
        {"verdict", "refused", COLOUR_RED},  {"verdict", "denied", COLOUR_RED},
        {"event", "refused", COLOUR_RED},    {"event", "file", COLOUR_RED},
        {"event", "dropped", COLOUR_RED},    {"event", "unauthorized", COLOUR_RED},
        {"ok", "false", COLOUR_RED},         {"event", "admin", COLOUR_YELLOW},
        {"event", "outside", COLOUR_YELLOW}, {"event", "request", COLOUR_YELLOW},
        {"event", "answer", COLOUR_YELLOW},  {"event", "login", COLOUR_GREEN},
        {"event", "command", COLOUR_BOLD},   {"event", "running", COLOUR_BOLD},
        {"event", "step", COLOUR_BOLD},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (!strcmp(log_text(record, rows[i].field), rows[i].value))
            return rows[i].colour;
    return COLOUR_NONE;
}
