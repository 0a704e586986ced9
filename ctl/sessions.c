/* sbxctl sessions and sbxctl kill. */
#include "ctl/sessions.h"

#include "ctl/admin.h"
#include "ctl/command.h"
#include "ctl/json_row.h"
#include "ctl/sessions_activity.h"
#include "ctl/table.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/daemon/enrolment.h"
#include "lib/plan/inside.h"

#include <json-c/json.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_outside(struct arena *arena)
{
    if (!inside_shell(arena))
        return true;
    log_line("sessions cannot be seen or ended from inside one");
    return false;
}

static const char *account_of(const struct listed_session *session, struct arena *arena)
{
    const struct passwd *entry = getpwuid(session->uid);

    return entry ? arena_strdup(arena, entry->pw_name) : arena_printf(arena, "%u", session->uid);
}

static const char *time_text(time_t when, struct arena *arena)
{
    char text[32];
    struct tm parts;

    return arena_strndup(arena, text,
                         strftime(text, sizeof(text), "%FT%TZ", gmtime_r(&when, &parts)));
}

static void add_activity(json_object *json, const struct listed_session *session,
                         struct arena *arena)
{
    string_list names = activity_programs(session, arena);
    json_object *programs = json_object_new_array();
    json_object *steps = json_object_new_array();

    VEC_EACH (name, &names)
        json_object_array_add(programs, json_row_string(arena, *name));
    VEC_EACH (call, &session->calls) {
        json_object *step = json_object_new_object();
        json_row_put(arena, step, "step", call->step);
        json_row_put(arena, step, "login", *call->login ? call->login : NULL);
        json_row_put(arena, step, "started", time_text(call->started, arena));
        json_row_put(arena, step, "by", activity_starter(session, call, arena));
        json_row_put(arena, step, "text", call->text);
        json_object_array_add(steps, step);
    }
    json_object_object_add(json, "programs", programs);
    json_object_object_add(json, "steps", steps);
}

static void print_json(const struct listed_session *session, struct arena *arena)
{
    json_object *json = json_object_new_object();
    const char *texts[][2] = {{"id", session->id},
                              {"account", account_of(session, arena)},
                              {"workspace", session->workspace},
                              {"started", time_text(session->started, arena)}};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        json_object_object_add(json, texts[i][0],
                               json_object_new_string(text_for_json(arena, texts[i][1])));
    json_object_object_add(json, "uid", json_object_new_int64(session->uid));
    json_object_object_add(json, "pid", json_object_new_int64(session->init));
    json_object_object_add(json, "commands", json_object_new_int64(session->commands));
    json_object_object_add(json, "stale", json_object_new_boolean(session->stale));
    json_object_object_add(json, "isolated", json_object_new_boolean(session->isolated));
    json_object_object_add(json, "suspended",
                           json_object_new_boolean(enrolment_is_suspended(session->uid)));
    add_activity(json, session, arena);
    json_row_print(json);
}

static void add_row(struct table *table, const struct listed_session *session)
{
    TABLE_ROW(table, session->id, account_of(session, table->arena),
              time_text(session->started, table->arena),
              arena_printf(table->arena, "%u", session->commands),
              enrolment_is_suspended(session->uid) ? "suspended"
              : session->stale                     ? "stale"
              : session->isolated                  ? "isolated"
                                                   : "current",
              session->workspace);
}

/* A row for each call, or one for the processes that have outlived theirs. */
static void add_activity_rows(struct table *table, const struct listed_session *session)
{
    string_list names = activity_programs(session, table->arena);
    const char *programs = "";

    VEC_EACH (name, &names)
        programs = arena_printf(table->arena, "%s%s%s", programs, *programs ? " " : "", *name);
    if (!session->calls.count && *programs)
        TABLE_ROW(table, session->id, "-", "-", "-", programs);
    VEC_EACH (call, &session->calls)
        TABLE_ROW(table, session->id, call->step, activity_starter(session, call, table->arena),
                  call->text, call == session->calls.items ? programs : "");
}

static int list(struct arena *arena, char **words)
{
    bool json = words[0] && !strcmp(words[0], "--json");
    int status = EXIT_SUCCESS;

    if (words[json])
        return EXIT_USAGE;
    if (!is_outside(arena))
        return EXIT_FAILURE;
    session_list sessions = sessions_find(arena);
    struct table table = {.arena = arena};
    TABLE_ROW(&table, "ID", "ACCOUNT", "STARTED", "COMMANDS", "STATE", "WORKSPACE");
    struct table activity = {.arena = arena};
    TABLE_ROW(&activity, "SESSION", "STEP", "STARTED BY", "COMMAND", "RUNNING");
    VEC_EACH (session, &sessions) {
        if (session->id && json) {
            print_json(session, arena);
        } else if (session->id) {
            add_row(&table, session);
            add_activity_rows(&activity, session);
        } else {
            log_line("the session at %s does not answer", session->socket);
            status = EXIT_FAILURE;
        }
    }
    table_print(&table);
    if (activity.cells.count > activity.columns)
        putchar('\n');
    table_print(&activity);
    return status;
}

static int end(struct arena *arena, char **words)
{
    bool by_user = words[0] && !strcmp(words[0], "--user");
    const char *wanted = words[by_user];
    int status = EXIT_SUCCESS;
    bool found = false;

    if (!wanted || wanted[0] == '-' || words[by_user + 1])
        return EXIT_USAGE;
    if (!is_outside(arena))
        return EXIT_FAILURE;
    const struct passwd *user = by_user ? getpwnam(wanted) : NULL;
    if (by_user && (!user || (geteuid() && user->pw_uid != geteuid()))) {
        log_line(user ? "only root can end the sessions of %s" : "there is no user %s", wanted);
        return EXIT_FAILURE;
    }
    uid_t uid = user ? user->pw_uid : 0;
    session_list sessions = sessions_find(arena);
    VEC_EACH (session, &sessions) {
        if (by_user ? session->uid != uid : !session->id || strcmp(session->id, wanted) != 0)
            continue;
        found = true;
        admin_record(arena, "kill", session->id, account_of(session, arena));
        if (!sessions_end(session, arena))
            status = EXIT_FAILURE;
    }
    if (!found && by_user)
        admin_record(arena, "kill", NULL, wanted);
    if (found || by_user)
        return status;
    log_line("there is no session %s; see sbxctl sessions", wanted);
    return EXIT_FAILURE;
}

CTL_COMMAND(sessions, "[--json]", "list the sessions, what they run and who started it", list);
CTL_COMMAND(kill, "ID | --user USER", "end sessions, with all their processes", end);
