#include "shell/record/records.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/base/variables.h"
#include "lib/credentials/environment.h"
#include "lib/daemon/audit/home.h"
#include "lib/daemon/audit/send.h"
#include "lib/daemon/audit/write.h"
#include "lib/daemon/call.h"
#include "lib/daemon/link.h"
#include "lib/wire/blob.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    DELAY_MS = 200,
    RETRY_MS = 2000,
    LOCK_MS = 1000,                     /* for another writer of the home's log */
    FULL_BYTES = 1 << 20,               /* a batch of this size goes out at once */
    FIELD_LIMIT = 1 << 20,              /* of a text, or all of argv; the log keeps less */
    KEPT_BYTES = AUDIT_BATCH_LIMIT / 4, /* while the log is out of reach */
    CHANGES_LISTED = 500,
    CHANGE_FORGIVEN_MS = 20,
    TREE_DEPTH = 2, /* below the workspace, of the folder that stands for its changes */
};

void records_start(struct records *records, const char *session, const char *workspace)
{
    *records =
        (struct records){.audit = {.write = audit_write, .session = session, .uid = geteuid()},
                         .workspace = workspace,
                         .daemon = -1};
}

void records_meet(struct records *records, const struct policy *policy,
                  const string_list *environment)
{
    struct arena arena = {0};
    string_list secrets = credentials_secret_values(&arena, policy, environment);
    const char *ticket = managed_ticket(variables_get(environment, DAEMON_TICKET_VARIABLE));

    VEC_EACH (secret, &secrets)
        if (!string_list_has(&records->audit.secrets, *secret))
            VEC_PUSH(&records->arena, &records->audit.secrets,
                     arena_strdup(&records->arena, *secret));
    if (*ticket)
        snprintf(records->ticket, sizeof(records->ticket), "%s", ticket);
    records->enrolled = policy->enrolled;
    records->required = policy->audit_required.on;
    if (!records->enrolled && !records->audit.folder) {
        struct audit own = audit_of_home(&records->arena, environment);
        records->audit.folder = own.folder;
        records->audit.account = own.account;
    }
    arena_free(&arena);
}

/* The daemon does not know the callers' secrets, so they go here. */
static void put(struct records *records, string_list *event, const char *name, const char *text)
{
    struct arena *arena = &records->batch_arena;

    if (!text)
        return;
    text = text_redact(arena, text, &records->audit.secrets);
    VEC_PUSH(arena, event, arena_printf(arena, "%s=%.*s", name, FIELD_LIMIT, text));
    records->bytes += strlen(event->items[event->count - 1]) + 1;
}

static void open_line(struct records *records, struct error *err)
{
    struct message message;

    if (records->daemon >= 0)
        return;
    records->daemon = call_open(&message, DAEMON_OPEN_RECORDS, err);
    message_put_text(&message, records->audit.session ?: "");
    if (records->daemon >= 0 && !call_send(records->daemon, &message, err))
        io_close(&records->daemon);
}

/* For one more event. Without room, that is counted as dropped. */
static bool has_room(struct records *records)
{
    struct error ignored; /* the flush tries again */

    /* The daemon gets ready while the command runs. */
    if (records->enrolled && !records->due)
        open_line(records, &ignored);
    records->dropped += records->bytes >= KEPT_BYTES;
    records->due = records->due ?: clock_now() + DELAY_MS;
    return records->bytes < KEPT_BYTES;
}

static bool begin(struct records *records, string_list *event, const char *kind, const char *step)
{
    if (!has_room(records))
        return false;
    event_put(event, &records->batch_arena, "event", kind);
    event_put(event, &records->batch_arena, "step", step);
    return true;
}

/* Not while it waits for another try. */
static void flush_if_full(struct records *records)
{
    struct error ignored; /* the batch is kept, or the log has a mark */

    if (records->bytes >= FULL_BYTES && clock_until(records->due) <= DELAY_MS)
        records_flush(records, &ignored);
}

/* `likeness` must last as long as the batch. Returns whether the event was new. */
static bool add_as(struct records *records, const string_list *event, const char *likeness)
{
    struct arena *arena = &records->batch_arena;
    struct batched_event *batched = map_get(&records->alike, likeness);
    bool is_new = !batched;

    if (is_new) {
        batched = arena_alloc(arena, sizeof(*batched));
        batched->fields = *event;
        map_put(&records->alike, arena, likeness, batched);
        VEC_PUSH(arena, &records->batch, batched);
    }
    batched->count++;
    flush_if_full(records);
    return is_new;
}

static bool add(struct records *records, const string_list *event)
{
    return add_as(records, event, event_likeness(event, &records->batch_arena));
}

void records_exec(struct records *records, const struct recorded_exec *exec)
{
    struct arena *arena = &records->batch_arena;
    size_t limit = records->bytes + FIELD_LIMIT;
    string_list event = {0};

    if (!begin(records, &event, "exec", exec->step))
        return;
    put(records, &event, "program", exec->program);
    VEC_EACH (argument, &exec->argv)
        if (records->bytes < limit)
            put(records, &event, "argv", *argument);
    put(records, &event, "directory", exec->directory);
    event_put_number(&event, arena, "pid", exec->pid);
    event_put_number(&event, arena, "ppid", exec->ppid);
    event_put(&event, arena, "verdict", exec->verdict);
    put(records, &event, "rule", exec->rule);
    event_put(&event, arena, "cut", exec->cut ? "1" : NULL);
    add(records, &event);
}

static bool may_list_change(struct records *records)
{
    long forgiven = (clock_now() - records->changes_at) / CHANGE_FORGIVEN_MS;

    records->changes_at += forgiven * CHANGE_FORGIVEN_MS;
    records->changes_listed = MAX(records->changes_listed - forgiven, 0);
    return records->changes_listed < CHANGES_LISTED;
}

/* The length of the folder that stands for a file, or 0 for one high enough to be named itself. */
static size_t tree_length(const struct records *records, const char *path)
{
    const char *top =
        records->workspace && path_within(path, records->workspace) ? records->workspace : "";
    const char *end = strchr(path + strlen(top), '/');
    int depth = 0;

    for (const char *next; end && depth < TREE_DEPTH && (next = strchr(end + 1, '/')); depth++)
        end = next;
    return depth ? (size_t)(end - path) : 0;
}

void records_change(struct records *records, const struct recorded_change *change)
{
    struct arena *arena = &records->batch_arena;
    size_t tree = may_list_change(records) ? 0 : tree_length(records, change->path);
    char likeness[PATH_MAX + 64];
    string_list event = {0};

    /* Most of a large tree's changes only add to a count. */
    snprintf(likeness, sizeof(likeness), "%s %s %.*s", change->step, change->action, (int)tree,
             change->path);
    struct batched_event *batched = tree ? map_get(&records->alike, likeness) : NULL;
    if (batched)
        batched->count++;
    if (batched || !begin(records, &event, "change", change->step))
        return;
    event_put(&event, arena, "action", change->action);
    put(records, &event, "path", tree ? arena_strndup(arena, change->path, tree) : change->path);
    put(records, &event, "to", tree ? NULL : change->to);
    event_put(&event, arena, "tree", tree ? "1" : NULL);
    if (tree)
        add_as(records, &event, arena_strdup(arena, likeness));
    else
        records->changes_listed += add(records, &event);
}

void records_file(struct records *records, const char *run, const char *step, const char *access,
                  const char *path, const char *rule, const char *grant)
{
    string_list event = {0};

    if (!begin(records, &event, "file", step))
        return;
    event_put(&event, &records->batch_arena, "run", run);
    event_put(&event, &records->batch_arena, "access", access);
    put(records, &event, "path", path);
    put(records, &event, "rule", rule);
    put(records, &event, "grant", grant);
    add(records, &event);
}

void records_proxy_event(struct records *records, struct message *message)
{
    if (!has_room(records))
        return;
    audit_take(&records->from_proxy, &records->batch_arena, message);
    records->bytes += message->length;
    flush_if_full(records);
}

void records_add_call(struct records *records, struct record *record)
{
    if (has_room(records))
        VEC_EACH (field, &record->fields) {
            VEC_PUSH(&records->batch_arena, &records->of_calls, *field);
            records->bytes += strlen(*field) + 1;
        }
    arena_adopt(&records->batch_arena, &record->arena);
}

static void clear(struct records *records)
{
    arena_free(&records->batch_arena);
    memset(&records->batch, 0, sizeof(records->batch));
    records->alike = (struct map){0};
    records->from_proxy = records->of_calls = (string_list){0};
    records->bytes = 0;
    records->dropped = records->due = 0;
}

bool records_step(struct records *records, const struct recorded_step *step, struct error *err)
{
    string_list event = {0};
    struct error cause;

    if (step->parent)
        snprintf(records->last_parent, sizeof(records->last_parent), "%s", step->parent);
    /* Only this step's own record decides. */
    if (records->required)
        records_flush(records, &cause);
    if (begin(records, &event, "step", step->step)) {
        event_put(&event, &records->batch_arena, "parent", step->parent);
        event_put(&event, &records->batch_arena, "login",
                  audit_id(&records->batch_arena, step->login));
        put(records, &event, "directory", step->directory);
        put(records, &event, "text", step->text);
        add(records, &event);
    }
    return records_are_kept(records, err);
}

bool records_are_kept(struct records *records, struct error *err)
{
    struct error cause;

    if (records->required && records->due)
        records_flush(records, &cause);
    return !records->required || !records->fault.text[0] ||
           error_refuse(err,
                        "the command is refused, as audit.required is set and it cannot be put on "
                        "record: %s",
                        records->fault.text);
}

static void put_gap(string_list *event, struct arena *arena, long count, const char *cause)
{
    event_put(event, arena, "event", "dropped");
    event_put_number(event, arena, "count", count);
    event_put(event, arena, "cause", cause);
}

void records_dropped(struct records *records, long count, const char *cause)
{
    struct batched_event *gap = arena_alloc(&records->batch_arena, sizeof(*gap));

    put_gap(&gap->fields, &records->batch_arena, count, cause);
    VEC_PUSH(&records->batch_arena, &records->batch, gap);
    records->due = records->due ?: clock_now() + DELAY_MS;
}

static string_list list_batch(const struct records *records, struct arena *arena)
{
    string_list texts = {0};

    VEC_EACH (event, &records->batch) {
        VEC_EACH (field, &(*event)->fields)
            VEC_PUSH(arena, &texts, *field);
        if ((*event)->count > 1)
            event_put_number(&texts, arena, "count", (*event)->count);
    }
    if (records->dropped)
        put_gap(&texts, arena, records->dropped,
                records->enrolled ? "sbxpolicyd was out of reach" : "the log was locked");
    return texts;
}

/* Sets `taken` if the daemon has the batch, even if it could not write it. */
static bool send_batch(struct records *records, const string_list *texts, bool *taken,
                       struct error *err)
{
    AUTO_CLOSE int blob = blob_make_list(texts);
    struct message message;

    if (blob < 0)
        return error_set(err, "cannot pass records to sbxpolicyd: %m");
    open_line(records, err);
    message_start(&message, DAEMON_RECORDS);
    message_put_text(&message, records->ticket);
    message.fd = blob;
    *taken = records->daemon >= 0 && call_ask(records->daemon, &message, DAEMON_DONE, err);
    if (!*taken) {
        io_close(&records->daemon);
        return false;
    }
    const char *fault = message_get_text(&message);
    return !*fault || error_set(err, "%s", fault);
}

/* Sets `taken` unless the batch is to be tried again. */
static bool write_batch(struct records *records, const string_list *texts, bool *taken,
                        struct error *err)
{
    struct audit audit = records->audit;

    if (!audit.folder)
        return error_set(err, "there is no home to keep a log in; set HOME");
    /* Once it has been held for too long, commands do not wait for it again. */
    AUTO_CLOSE int lock = audit_home_lock(audit.folder, records->is_locked_out ? 0 : LOCK_MS);
    records->is_locked_out = lock < 0 && errno == EWOULDBLOCK;
    if (!(*taken = !records->is_locked_out))
        return error_set(err, "another process has locked the log in %s", audit.folder);
    audit.lock = lock >= 0 ? &lock : NULL;
    bool good = audit_write(&audit, SOURCE_SUPERVISOR, texts, err);
    good &= audit_write(&audit, SOURCE_PROXY, &records->from_proxy, err);
    return audit_write(&audit, SOURCE_OWN, &records->of_calls, err) && good;
}

bool records_flush(struct records *records, struct error *err)
{
    struct arena arena = {0};
    string_list texts = list_batch(records, &arena);
    bool had_line = records->daemon >= 0;
    bool taken = true;
    bool good = true;

    if (texts.count && records->enrolled) {
        good = send_batch(records, &texts, &taken, err);
        /* The line's worker may have ended since the last batch. */
        if (!taken && had_line)
            good = send_batch(records, &texts, &taken, err);
    } else if (records->due) {
        good = write_batch(records, &texts, &taken, err);
    }
    if (records->due)
        records->fault = good ? (struct error){0} : *err;
    arena_free(&arena);
    if (taken)
        clear(records);
    else
        records->due = clock_now() + RETRY_MS;
    return good;
}

int records_keep_time(struct records *records)
{
    struct error ignored; /* the batch is kept, or the log has a mark */

    if (records->due && !clock_until(records->due))
        records_flush(records, &ignored);
    return records->due ? clock_until(records->due) : -1;
}

void records_finish(struct records *records)
{
    struct error ignored; /* nobody is left to tell */

    records->is_locked_out = false;
    records_flush(records, &ignored);
    clear(records);
    io_close(&records->daemon);
    arena_free(&records->arena);
}
