#include "ctl/learn/records.h"

#include "ctl/log/reader.h"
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
    struct refusal refusal = {.access = strcmp(log_text(record, "access"), "read") ? ACCESS_WRITE
                                                                                   : ACCESS_READ,
                              .path = log_text(record, "path"),
                              .rule = log_text(record, "rule"),
                              .grant = log_text(record, "grant")};

    if (refusal.path[0] == '/' && (suggestions->account || !is_granted(reader, &refusal)))
        suggestions_add_file(suggestions, &refusal);
}

static void take_host(struct reader *reader, struct suggestions *suggestions,
                      struct json_object *record)
{
    const char *host = log_text(record, "host");
    uint16_t port = (uint16_t)json_object_get_int(json_object_object_get(record, "port"));
    struct host_target target;

    if (!journal_parse_host(&target, host, strlen(host), port))
        return;
    struct host_verdict now = port ? host_rules_judge(&reader->hosts, &target)
                                   : host_rules_judge_any_port(&reader->hosts, &target);
    if (!strcmp(log_text(record, "verdict"), "allowed") &&
        strcmp(log_text(record, "rule"), HOST_LET_THROUGH_REASON) != 0)
        suggestions_drop_host(suggestions, &target);
    else if (suggestions->account || now.outcome != HOST_ALLOWED)
        suggestions_add_host(suggestions, &target, log_text(record, "rule"));
}

/* Frees the record, which may be NULL. */
static void take_record(struct reader *reader, struct json_object *record, bool audited)
{
    const char *event = log_text(record, "event");
    const char *account = log_text(record, "account");
    bool is_file = !strcmp(event, "file");

    if ((is_file || !strcmp(event, "connection")) && (!audited || account[0]))
        (is_file ? take_file : take_host)(
            reader, audited ? suggestions_of(reader, account) : &reader->list->items[0], record);
    json_object_put(record);
}

/* Reads NAME.N down to NAME, which is oldest first. Fails with errno. */
static bool take_files(struct reader *reader, const char *name, int count)
{
    char *line = NULL;
    size_t size = 0;
    bool good = true;

    while (good && count--) {
        FILE *file = fopen(count ? arena_printf(reader->arena, "%s.%d", name, count) : name, "re");
        good = file || errno == ENOENT;
        while (file && getline(&line, &size, file) > 0)
            take_record(reader, json_tokener_parse(line), false);
        if (file)
            fclose(file);
    }
    free(line);
    return good;
}

static void take_audited(void *reader, const char *line, size_t length)
{
    json_object *record = log_pick(&(struct log_filter){.events = "file,connection"}, line, length);

    take_record(reader, record, true);
}

static bool take_audit_log(struct reader *reader)
{
    log_files files = {0};
    bool good = log_open(&files, reader->arena, NULL);

    VEC_EACH (file, &files)
        good = good && log_scan(file, take_audited, reader);
    log_close(&files);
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
    if (journal && !take_files(&reader, journal, 2))
        return error_set(err, "cannot read %s: %m", journal);
    *audited = take_audit_log(&reader);
    return *audited || errno == EACCES || error_set(err, "cannot read " AUDIT_LOG ": %m");
}
