/* sbxctl history and sbxctl undo. */
#include "ctl/command.h"
#include "ctl/history/ask.h"
#include "ctl/json_row.h"
#include "ctl/table.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/history/workspace.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    LOSSES_SHOWN = 5,
    PROGRESS_AFTER_MS = 500,
    PROGRESS_EVERY_MS = 100,
};

struct listing_output {
    struct asking asking;
    struct table table;
    string_list notes;
};

static const char *write_time(struct arena *arena, int64_t when)
{
    time_t seconds = when / NANOSECONDS;
    struct tm parts;
    char text[64];

    return arena_strndup(arena, text,
                         strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &parts)));
}

static void put_paths(struct arena *arena, json_object *row, const char *name,
                      const string_list *paths)
{
    json_object *array = json_object_new_array();

    VEC_EACH (path, paths)
        json_object_array_add(array, json_row_string(arena, *path));
    json_object_object_add(row, name, array);
}

static void print_json(struct arena *arena, const struct history_item *step)
{
    json_object *row = json_object_new_object();
    json_object *losses = json_object_new_array();

    json_row_put(arena, row, "id", step->name);
    json_row_put(arena, row, "time",
                 arena_printf(arena, "%s.%03dZ", write_time(arena, step->time),
                              (int)(step->time % NANOSECONDS / 1000000)));
    json_row_put(arena, row, "command", step->text);
    put_paths(arena, row, "created", &step->created);
    put_paths(arena, row, "changed", &step->changed);
    put_paths(arena, row, "removed", &step->removed);
    for (size_t i = 0; i + 1 < step->lost.count; i += 2) {
        json_object *loss = json_object_new_object();
        json_row_put(arena, loss, "path", step->lost.items[i]);
        json_row_put(arena, loss, "reason", step->lost.items[i + 1]);
        json_object_array_add(losses, loss);
    }
    json_object_object_add(row, "lost", losses);
    json_object_object_add(row, "incomplete", json_object_new_boolean(step->is_incomplete));
    json_row_print(row);
}

static const char *count_changes(struct arena *arena, const struct history_item *step)
{
    const struct {
        size_t count;
        const char *word;
    } kinds[] = {{step->created.count, "created"},
                 {step->changed.count, "changed"},
                 {step->removed.count, "removed"},
                 {step->lost.count / 2, "not kept"}};
    const char *text = "";

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].count)
            text = arena_printf(arena, "%s%s%zu %s", text, text[0] ? ", " : "", kinds[i].count,
                                kinds[i].word);
    return step->is_incomplete ? arena_printf(arena, "%s%sincomplete", text, text[0] ? ", " : "")
                               : text;
}

static void take_step(void *owner, const struct history_item *step)
{
    struct listing_output *output = owner;
    struct arena *arena = output->asking.arena;

    if (step->kind != ITEM_STEP)
        return;
    if (output->asking.flag) {
        print_json(arena, step);
        return;
    }
    TABLE_ROW(&output->table, arena_strdup(arena, step->name),
              arena_printf(arena, "%sZ", write_time(arena, step->time)), count_changes(arena, step),
              arena_strdup(arena, step->text));
    for (size_t i = 0; i + 1 < step->lost.count && i / 2 < LOSSES_SHOWN; i += 2)
        VEC_PUSH(arena, &output->notes,
                 arena_printf(arena, "%s: %s was not kept, as %s", step->name, step->lost.items[i],
                              step->lost.items[i + 1]));
    if (step->lost.count / 2 > LOSSES_SHOWN)
        VEC_PUSH(arena, &output->notes,
                 arena_printf(arena, "%s: --json lists the rest", step->name));
}

static int run_history(struct arena *arena, char **words)
{
    struct listing_output output = {{arena, .request.verb = HISTORY_LIST}, .table.arena = arena};

    if (!asking_parse(&output.asking, words, "--json"))
        return EXIT_USAGE;
    TABLE_ROW(&output.table, "ID", "TIME", "FILES", "COMMAND");
    int status = asking_run(&output.asking, (struct history_sink){take_step, &output});
    table_print(&output.table);
    VEC_EACH (note, &output.notes)
        puts(text_escape(arena, *note));
    return status;
}

struct undo_output {
    long progress_at; /* by clock_now */
    bool shows_progress;
};

static void take_outcome(void *owner, const struct history_item *item)
{
    struct undo_output *output = owner;

    if (item->kind == ITEM_PROGRESS) {
        if (clock_until(output->progress_at) || !isatty(STDERR_FILENO))
            return;
        fprintf(stderr, "\rrestoring: %zu of %zu", item->count,
                item->total > item->count ? item->total : item->count);
        output->progress_at = clock_now() + PROGRESS_EVERY_MS;
        output->shows_progress = true;
        return;
    }
    if (output->shows_progress)
        fputs("\r\033[K", stderr);
    output->shows_progress = false;
    if (item->kind == ITEM_UNDONE && item->count)
        printf("undid %s: %zu %s; sbxctl undo %s takes that back\n", item->text, item->count,
               item->count == 1 ? "path" : "paths", item->name);
    else if (item->kind == ITEM_UNDONE)
        puts("nothing was undone");
}

static int run_undo(struct arena *arena, char **words)
{
    struct asking asking = {arena, .request.verb = HISTORY_UNDO};
    struct undo_output output = {.progress_at = clock_now() + PROGRESS_AFTER_MS};

    if (!asking_parse(&asking, words, "--force"))
        return EXIT_USAGE;
    asking.request.force = asking.flag;
    return asking_run(&asking, (struct history_sink){take_outcome, &output});
}

CTL_COMMAND(history, "[--json] [--workspace DIR] [--user USER]",
            "List the steps that changed the workspace, the newest first", run_history);
CTL_COMMAND(undo, "[ID | --since TIME] [--force] [--workspace DIR] [--user USER] [PATH...]",
            "Take back what a step did to the workspace; by default the last", run_undo);
