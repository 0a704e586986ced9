#include "ctl/learn/records.h"

#include "lib/daemon/places.h"
#include "lib/explain/journal.h"
#include "lib/plan/verdict.h"
#include "lib/policy/hosts.h"

#include <errno.h>
#include <json-c/json.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct reader {
    struct arena *arena;
    suggestions_list *list;
    const struct plan *plan;
    struct host_rules hosts;
};

static const char *text_of(struct json_object *record, const char *name)
{
    const char *text = json_object_get_string(json_object_object_get(record, name));

    return text ? text : "";
}

static struct suggestions *suggestions_of(struct reader *reader, const char *account)
{
    VEC_EACH (each, reader->list)
        if (each->account && !strcmp(each->account, account))
            return each;
    const struct passwd *entry = getpwnam(account);
    VEC_PUSH(
        reader->arena, reader->list,
        (struct suggestions){.arena = reader->arena,
                             .account = arena_strdup(reader->arena, account),
                             .home = entry ? arena_strdup(reader->arena, entry->pw_dir) : NULL});
    return &reader->list->items[reader->list->count - 1];
}

/* A path that no rule hides here may well be hidden by the settings of another run. */
static bool is_granted(const struct reader *reader, const struct refusal *refusal)
{
    struct question question = {.path = refusal->path, .writes = refusal->access != ACCESS_READ};
    struct verdict verdict;
    struct error ignored;

    return reader->plan->steps.count &&
           plan_judge(&verdict, reader->arena, reader->plan, &question, &ignored) &&
           verdict.allowed && plan_step_at(reader->plan, verdict.path)->path[1];
}

static void take_file(struct reader *reader, struct suggestions *suggestions,
                      struct json_object *record)
{
    struct refusal refusal = {.access = strcmp(text_of(record, "access"), "read") ? ACCESS_WRITE
                                                                                  : ACCESS_READ,
                              .path = text_of(record, "path"),
                              .rule = text_of(record, "rule"),
                              .grant = text_of(record, "grant")};

    if (refusal.path[0] == '/' && (suggestions->account || !is_granted(reader, &refusal)))
        suggestions_add_file(suggestions, &refusal);
}

static void take_host(struct reader *reader, struct suggestions *suggestions,
                      struct json_object *record)
{
    const char *host = text_of(record, "host");
    uint16_t port = (uint16_t)json_object_get_int(json_object_object_get(record, "port"));
    struct host_target target;

    if (!journal_parse_host(&target, host, strlen(host), port))
        return;
    struct host_verdict now = port ? host_rules_judge(&reader->hosts, &target)
                                   : host_rules_judge_any_port(&reader->hosts, &target);
    if (!strcmp(text_of(record, "verdict"), "allowed") &&
        strcmp(text_of(record, "rule"), HOST_LET_THROUGH_REASON) != 0)
        suggestions_drop_host(suggestions, &target);
    else if (suggestions->account || now.outcome != HOST_ALLOWED)
        suggestions_add_host(suggestions, &target, text_of(record, "rule"));
}

static void take_line(struct reader *reader, const char *line, bool audited)
{
    struct json_object *record = json_tokener_parse(line);
    const char *event = text_of(record, "event");
    const char *account = text_of(record, "account");
    bool is_file = !strcmp(event, "file");

    if ((is_file || !strcmp(event, "connection")) && (!audited || account[0]))
        (is_file ? take_file : take_host)(
            reader, audited ? suggestions_of(reader, account) : &reader->list->items[0], record);
    json_object_put(record);
}

/* Reads NAME.N down to NAME, which is oldest first. Fails with errno. */
static bool take_files(struct reader *reader, const char *name, int count, bool audited)
{
    char *line = NULL;
    size_t size = 0;
    bool good = true;

    while (good && count--) {
        FILE *file = fopen(count ? arena_printf(reader->arena, "%s.%d", name, count) : name, "re");
        good = file || errno == ENOENT;
        while (file && getline(&line, &size, file) > 0)
            take_line(reader, line, audited);
        if (file)
            fclose(file);
    }
    free(line);
    return good;
}

bool records_learn(suggestions_list *list, bool *audited, const struct context *context,
                   struct error *err)
{
    struct reader reader = {.arena = list->items[0].arena, .list = list, .plan = &context->plan};
    const char *home = list->items[0].home;
    const char *journal = home ? journal_path(reader.arena, home) : NULL;

    if (!host_rules_add_allowances(&reader.hosts, reader.arena, &context->policy, err))
        return false;
    if (journal && !take_files(&reader, journal, 2, false))
        return error_set(err, "cannot read %s: %m", journal);
    *audited = take_files(&reader, AUDIT_LOG, AUDIT_FILES, true);
    return *audited || errno == EACCES || error_set(err, "cannot read " AUDIT_LOG ": %m");
}
