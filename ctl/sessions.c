/* sbxctl sessions and sbxctl kill. */
#include "ctl/sessions.h"

#include "ctl/admin.h"
#include "ctl/command.h"
#include "ctl/table.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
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

static const char *start_of(const struct listed_session *session, struct arena *arena)
{
    char text[32];
    struct tm parts;

    return arena_strndup(
        arena, text, strftime(text, sizeof(text), "%FT%TZ", gmtime_r(&session->started, &parts)));
}

static void print_json(const struct listed_session *session, struct arena *arena)
{
    json_object *json = json_object_new_object();
    const char *texts[][2] = {{"id", session->id},
                              {"account", account_of(session, arena)},
                              {"workspace", session->workspace},
                              {"started", start_of(session, arena)}};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        json_object_object_add(json, texts[i][0],
                               json_object_new_string(text_for_json(arena, texts[i][1])));
    json_object_object_add(json, "uid", json_object_new_int64(session->uid));
    json_object_object_add(json, "pid", json_object_new_int64(session->init));
    json_object_object_add(json, "commands", json_object_new_int64(session->commands));
    json_object_object_add(json, "stale", json_object_new_boolean(session->stale));
    json_object_object_add(json, "isolated", json_object_new_boolean(session->isolated));
    puts(json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(json);
}

static void add_row(struct table *table, const struct listed_session *session)
{
    TABLE_ROW(table, session->id, account_of(session, table->arena),
              start_of(session, table->arena), arena_printf(table->arena, "%u", session->commands),
              session->stale      ? "stale"
              : session->isolated ? "isolated"
                                  : "current",
              session->workspace);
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
    VEC_EACH (session, &sessions) {
        if (session->id && json) {
            print_json(session, arena);
        } else if (session->id) {
            add_row(&table, session);
        } else {
            log_line("the session at %s does not answer", session->socket);
            status = EXIT_FAILURE;
        }
    }
    table_print(&table);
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

CTL_COMMAND(sessions, "[--json]", "list the running sessions", list);
CTL_COMMAND(kill, "ID | --user USER", "end sessions, with all their processes", end);
