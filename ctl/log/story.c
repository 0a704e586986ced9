#include "ctl/log/story.h"

#include "ctl/log/words.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/command/program.h"
#include "lib/daemon/audit/audit.h"
#include "lib/daemon/audit/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

enum {
    KIND_WIDTH = 7,
    EVENT_WIDTH = 10,
    LEAST_ACCOUNT_WIDTH = 8, /* where lines are printed as they come */
    TEXT_LIMIT = 400,
};

enum topic {
    RAN,
    CHANGED,
    FETCHED,
    REQUESTED,
    USED,
    TRAFFIC,
    ASKED,
    OUTSIDE,
    REFUSED,
    TOPICS
};

static const struct {
    const char *label;
    size_t shown;
    bool on_one_line;
    enum colour colour;
} topics[TOPICS] = {
    [RAN] = {"ran", 16, true, COLOUR_NONE},
    [CHANGED] = {"changed", 6, false, COLOUR_NONE},
    [FETCHED] = {"fetched", 4, false, COLOUR_NONE},
    [REQUESTED] = {"request", 8, false, COLOUR_NONE},
    [USED] = {"secret", 8, true, COLOUR_YELLOW},
    [TRAFFIC] = {"network", 8, false, COLOUR_NONE},
    [ASKED] = {"asked", 8, false, COLOUR_YELLOW},
    [OUTSIDE] = {"outside", 1, false, COLOUR_YELLOW},
    [REFUSED] = {"refused", 8, false, COLOUR_RED},
};

struct bytes {
    long sent;
    long received;
};

struct detail {
    const char *text;
    long count;
    long weight;
    long sent;
    long received;
};

struct details {
    VEC(struct detail) shown;
    long others;
};

struct story_entry {
    double start; /* seconds */
    size_t order;
    const char *account;
    const char *kind;
    const char *id;
    const char *state; /* of a step */
    const char *text;
    const char *origin; /* the step's parent or login, or NULL */
    bool is_inner;
    enum colour colour;
    struct details *details; /* NULL, or one for each topic */
};

static bool is(json_object *record, const char *event)
{
    return !strcmp(log_text(record, "event"), event);
}

static bool begins_step(json_object *record)
{
    return is(record, "command") || is(record, "running") || is(record, "step");
}

/* TOPICS for a record that is no detail. */
static enum topic topic_of(json_object *record)
{
    static const struct {
        const char *event;
        enum topic topic;
    } rows[] = {{"exec", RAN},           {"change", CHANGED},  {"http", REQUESTED},
                {"secret", USED},        {"closed", TRAFFIC},  {"traffic", TRAFFIC},
                {"connection", TRAFFIC}, {"request", ASKED},   {"answer", ASKED},
                {"unauthorized", ASKED}, {"outside", OUTSIDE}, {"file", REFUSED},
                {"refused", REFUSED}};
    const char *method = log_text(record, "method");

    if (!strcmp(log_text(record, "verdict"), "refused"))
        return REFUSED;
    if (is(record, "http") && (!strcmp(method, "GET") || !strcmp(method, "HEAD")))
        return FETCHED;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (is(record, rows[i].event))
            return rows[i].topic;
    return TOPICS;
}

bool story_is_heading(json_object *record)
{
    return topic_of(record) == TOPICS;
}

static double time_of(json_object *record)
{
    struct tm parts = {0};
    const char *rest = strptime(log_text(record, "time"), "%FT%T", &parts);

    return rest ? (double)timegm(&parts) + strtod(rest, NULL) : 0;
}

static const char *keep(struct story *story, const char *text)
{
    size_t length = audit_fitting_length(text, TEXT_LIMIT);

    return arena_printf(&story->arena, "%.*s%s", (int)length, text, text[length] ? "..." : "");
}

static struct story_entry *add_entry(struct story *story, json_object *record, const char *kind,
                                     const char *id)
{
    struct story_entry *entry = arena_alloc(&story->arena, sizeof(*entry));

    *entry = (struct story_entry){.start = time_of(record),
                                  .order = story->placed++,
                                  .account = keep(story, log_text(record, "account")),
                                  .kind = keep(story, kind),
                                  .id = keep(story, id),
                                  .colour = COLOUR_BOLD};
    VEC_PUSH(&story->arena, &story->entries, entry);
    return entry;
}

/* A detail that names no step is told under its session. */
static struct story_entry *find_step(struct story *story, struct arena *scratch,
                                     json_object *record, const char *step)
{
    bool has_step = *step;
    const char *id = has_step ? step : log_text(record, "session");
    const char *key = arena_printf(scratch, "%s %s", id, log_text(record, "account"));
    struct story_entry *entry = map_get(&story->steps, key);

    if (entry)
        return entry;
    entry = add_entry(story, record, has_step ? "step" : "session", id);
    entry->text = has_step ? "(its text is not among these records)" : "(in no known step)";
    map_put(&story->steps, &story->arena, arena_strdup(&story->arena, key), entry);
    return entry;
}

static struct story_entry *step_of(struct story *story, struct arena *scratch, json_object *record)
{
    return find_step(story, scratch, record, log_step(record));
}

/* Its `step` record gives the order, as the proxy's records may overtake the supervisor's batch. */
static void place_inner_step(struct story *story, struct arena *scratch, json_object *record)
{
    struct story_entry *parent = find_step(story, scratch, record, log_text(record, "parent"));
    struct story_entry *entry = step_of(story, scratch, record);

    entry->start = time_of(record);
    entry->order = story->placed++;
    entry->is_inner = true;
    entry->kind = "  step";
    parent->start = MIN(parent->start, entry->start);
}

static void head_step(struct story *story, struct story_entry *entry, json_object *record)
{
    const char *exit = log_text(record, "exit");
    const char *origin = log_text(record, *log_text(record, "parent") ? "parent" : "login");
    double start =
        time_of(record) - (is(record, "running") ? AUDIT_LASTING_MS / 1000.0
                                                 : strtod(log_text(record, "duration"), NULL));

    entry->start = MIN(entry->start, start);
    entry->text = keep(story, log_text(record, "text"));
    if (*origin)
        entry->origin = keep(story, origin);
    if (is(record, "command"))
        entry->state = *exit ? arena_printf(&story->arena, "exit %.3s", exit) : "cut off";
    else if (is(record, "running"))
        entry->state = "running";
}

/* With its script, without which npm would show as node. */
static const char *program_text(struct arena *scratch, json_object *record)
{
    json_object *words = json_object_object_get(record, "argv");
    struct program_call program = {.path = log_text(record, "program")};
    const char *name = basename(program.path); /* it may be cut, hidden or absent */

    for (size_t i = 0;
         json_object_is_type(words, json_type_array) && i < json_object_array_length(words); i++)
        VEC_PUSH(scratch, &program.arguments,
                 json_object_get_string(json_object_array_get_idx(words, i)) ?: "");
    size_t script = program.arguments.count ? program_script(&program) : 0;
    return script ? arena_printf(scratch, "%s %s", name, basename(program.arguments.items[script]))
                  : name;
}

static const char *detail_text(struct arena *scratch, enum topic topic, json_object *record)
{
    if (topic == RAN)
        return program_text(scratch, record);
    if (topic == OUTSIDE)
        return log_text(record, "rule");
    if (topic == TRAFFIC)
        return arena_printf(scratch, "%s:%s", log_text(record, "host"), log_text(record, "port"));
    return log_describe(scratch, record);
}

/* Where there are too many to show, the lightest makes way. */
static struct detail *make_way(struct details *details, long weight)
{
    struct detail *least = details->shown.items;

    VEC_EACH (detail, &details->shown)
        if (detail->weight < least->weight)
            least = detail;
    if (least->weight >= weight)
        return NULL;
    details->others += least->count;
    return least;
}

/* The records of one connection have its running totals. */
static struct bytes new_bytes(struct story *story, json_object *record)
{
    const char *id = log_text(record, "connection");
    long count = log_count(record);
    struct bytes all = {count * json_object_get_int64(json_object_object_get(record, "sent")),
                        count * json_object_get_int64(json_object_object_get(record, "received"))};
    struct bytes *told = *id ? map_get(&story->connections, id) : &(struct bytes){0};

    if (!told)
        map_put(&story->connections, &story->arena, arena_strdup(&story->arena, id),
                told = arena_alloc(&story->arena, sizeof(*told)));
    struct bytes news = {all.sent - told->sent, all.received - told->received};
    *told = all;
    return news;
}

static void add_detail(struct story *story, struct story_entry *entry, enum topic topic,
                       const char *text, json_object *record)
{
    long count = log_count(record);
    struct bytes bytes = new_bytes(story, record);
    /* An admin looks first for what left, and for what was destroyed. */
    long weight = bytes.sent + !strcmp(log_text(record, "action"), "remove") +
                  !strcmp(log_text(record, "method"), "DELETE");
    struct detail *found = NULL;

    if (!entry->details)
        entry->details = arena_alloc(&story->arena, TOPICS * sizeof(*entry->details));
    struct details *details = &entry->details[topic];
    VEC_EACH (detail, &details->shown)
        if (!strncmp(detail->text, text, TEXT_LIMIT))
            found = detail;
    if (!found && details->shown.count < topics[topic].shown) {
        VEC_PUSH(&story->arena, &details->shown, (struct detail){.text = keep(story, text)});
        found = &details->shown.items[details->shown.count - 1];
    }
    if (!found && (found = make_way(details, weight)))
        *found = (struct detail){.text = keep(story, text)};
    /* A connection is counted when it opens. */
    *(found ? &found->count : &details->others) +=
        is(record, "closed") || is(record, "traffic") ? 0 : count;
    if (!found)
        return;
    found->weight += weight;
    found->sent += bytes.sent;
    found->received += bytes.received;
}

void story_add(struct story *story, json_object *record)
{
    struct arena scratch = {0};
    enum topic topic = topic_of(record);

    if (topic != TOPICS) {
        add_detail(story, step_of(story, &scratch, record), topic,
                   detail_text(&scratch, topic, record), record);
        /* A standalone command that runs outside has no other record. */
        if (topic == OUTSIDE)
            head_step(story, step_of(story, &scratch, record), record);
    } else if (begins_step(record) && *log_step(record)) {
        head_step(story, step_of(story, &scratch, record), record);
        if (*log_text(record, "parent"))
            place_inner_step(story, &scratch, record);
    } else {
        struct story_entry *entry =
            add_entry(story, record, log_text(record, "event"), log_text(record, "login"));
        entry->text = keep(story, log_describe(&scratch, record));
        entry->colour = log_colour(record);
    }
    arena_free(&scratch);
}

static const char *padded(struct arena *arena, enum colour colour, const char *text, int width)
{
    const char *safe = text_escape(arena, text);

    return arena_printf(arena, "%s%*s", display_paint(arena, stdout, colour, safe),
                        MAX(width - (int)display_columns(safe, strlen(safe)), 0), "");
}

/* Returns the column at which the id starts. */
static int print_heading(struct story *story, struct arena *arena, const struct story_entry *entry,
                         int kind_width)
{
    time_t seconds = (time_t)entry->start;
    struct tm parts;
    char day[sizeof(story->day)] = "";
    char clock[sizeof("00:00:00")] = "";

    gmtime_r(&seconds, &parts);
    strftime(day, sizeof(day), "%F", &parts);
    strftime(clock, sizeof(clock), "%T", &parts);
    if (strcmp(day, story->day) != 0)
        puts(display_paint(arena, stdout, COLOUR_BOLD, arena_printf(arena, "%s UTC", day)));
    memcpy(story->day, day, sizeof(day));
    printf("%s  %s  %s  %s  ", clock,
           padded(arena, COLOUR_NONE, entry->account, story->account_width),
           padded(arena, entry->colour, entry->kind, kind_width),
           padded(arena, COLOUR_NONE, entry->id, AUDIT_ID_DIGITS));
    int column = (int)strlen(clock) + 2 + story->account_width + 2 + kind_width + 2;
    const char *state = entry->state ? arena_printf(arena, "[%s] ", entry->state) : "";
    display_wrapped(stdout, (size_t)column + AUDIT_ID_DIGITS + 2,
                    text_escape(arena, arena_printf(arena, "%s%s", state, entry->text)));
    return column;
}

static void print_detail(struct arena *arena, int column, const char *label, enum colour colour,
                         const char *text)
{
    printf("%*s%s  ", column, "", padded(arena, colour, label, AUDIT_ID_DIGITS));
    display_wrapped(stdout, (size_t)column + AUDIT_ID_DIGITS + 2, text_escape(arena, text));
}

static const char *counted(struct arena *arena, const char *text, long count)
{
    return count > 1 ? arena_printf(arena, "%s (%ld times)", text, count) : text;
}

static void print_topic(struct arena *arena, int column, enum topic topic,
                        const struct details *details)
{
    string_list lines = {0};

    VEC_EACH (detail, &details->shown) {
        const char *text = counted(arena, detail->text, detail->count);
        if (detail->sent || detail->received)
            text = arena_printf(arena, "%s, sent %s, received %s", text,
                                log_bytes(arena, detail->sent), log_bytes(arena, detail->received));
        VEC_PUSH(arena, &lines, text);
    }
    if (details->others)
        VEC_PUSH(arena, &lines, arena_printf(arena, "and %ld more", details->others));
    for (; topics[topic].on_one_line && lines.count > 1; lines.count--)
        lines.items[lines.count - 2] = arena_printf(arena, "%s, %s", lines.items[lines.count - 2],
                                                    lines.items[lines.count - 1]);
    VEC_EACH (line, &lines)
        print_detail(arena, column, topics[topic].label, topics[topic].colour, *line);
}

static int by_start(const void *one, const void *other)
{
    const struct story_entry *left = *(const struct story_entry *const *)one;
    const struct story_entry *right = *(const struct story_entry *const *)other;

    if (left->start < right->start || left->start > right->start)
        return left->start < right->start ? -1 : 1;
    return left->order < right->order ? -1 : 1;
}

void story_print(struct story *story, long limit)
{
    size_t count = story->entries.count;
    size_t first = limit >= 0 && (size_t)limit < count ? count - (size_t)limit : 0;
    const char *above = "";

    if (count)
        qsort((void *)story->entries.items, count, sizeof(struct story_entry *), by_start);
    for (size_t i = first; i < count; i++)
        story->account_width =
            MAX(story->account_width, (int)strlen(story->entries.items[i]->account));
    for (size_t i = first; i < count; i++) {
        const struct story_entry *entry = story->entries.items[i];
        struct arena arena = {0};
        int column = print_heading(story, &arena, entry, KIND_WIDTH);
        if (entry->origin && strcmp(entry->origin, above) != 0)
            print_detail(&arena, column, "within", COLOUR_NONE, entry->origin);
        above = entry->is_inner && entry->origin ? entry->origin : entry->id;
        for (enum topic topic = 0; entry->details && topic < TOPICS; topic++)
            print_topic(&arena, column, topic, &entry->details[topic]);
        arena_free(&arena);
    }
}

void story_print_record(struct story *story, json_object *record)
{
    struct arena arena = {0};
    const char *text = log_describe(&arena, record);
    struct story_entry entry = {
        .start = time_of(record),
        .account = log_text(record, "account"),
        .kind = log_text(record, "event"),
        .id = *log_step(record) ? log_step(record) : log_text(record, "login"),
        .text = is(record, "dropped") ? text : counted(&arena, text, log_count(record)),
        .colour = log_colour(record)};

    story->account_width =
        MAX(story->account_width, MAX((int)strlen(entry.account), LEAST_ACCOUNT_WIDTH));
    print_heading(story, &arena, &entry, EVENT_WIDTH);
    arena_free(&arena);
}
