#include "ctl/sessions_activity.h"

#include "ctl/log/words.h"
#include "lib/base/path.h"
#include "lib/session/processes.h"

#include <stdlib.h>
#include <string.h>

/* The supervisor is the account's own process, and could name any pid. */
string_list activity_programs(const struct listed_session *session, struct arena *arena)
{
    pid_list processes = process_is_of(arena, session->init, session->uid)
                             ? processes_below(arena, session->init)
                             : (pid_list){0};
    string_list names = {0};

    /* By its file, since a process can give itself any name. Ours may not be open to us. */
    VEC_EACH (pid, &processes) {
        const char *program = process_program(arena, *pid);
        const char *name = *program ? path_name(program) : process_status(arena, *pid, "Name");
        if (*name && strncmp(name, "sbxsh", strlen("sbxsh")) != 0 && !string_list_has(&names, name))
            VEC_PUSH(arena, &names, name);
    }
    return names;
}

struct search {
    struct log_filter filter;
    struct arena *arena;
    uid_t uid;
    const char *found;
};

static void look_at(void *owner, const char *line, size_t length)
{
    struct search *search = owner;
    json_object *record = search->found ? NULL : log_pick(&search->filter, line, length);

    if (record && json_object_get_int64(json_object_object_get(record, "uid")) == search->uid)
        search->found = log_describe_login(search->arena, record);
    json_object_put(record);
}

const char *activity_starter(const struct listed_session *session, const struct listed_call *call,
                             struct arena *arena)
{
    struct search search = {{.events = "login", .step = call->login}, arena, session->uid, NULL};
    log_files files = {0};

    if (*call->login && log_open(&files, arena, NULL))
        for (size_t i = files.count; !search.found && i--;)
            log_scan(&files.items[i], look_at, &search);
    log_close(&files);
    if (search.found || !process_is_of(arena, call->client, session->uid))
        return search.found ?: "";
    pid_t parent = (pid_t)strtol(process_status(arena, call->client, "PPid"), NULL, 10);
    return arena_printf(arena, "%s (pid %d)", process_status(arena, parent, "Name"), parent);
}
