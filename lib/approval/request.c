#include "lib/approval/request.h"

#include "lib/base/text.h"

#include <json-c/json.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

const char *approval_kind_name(enum approval_kind kind)
{
    return (const char *[APPROVAL_KINDS]){"connection", "hosts", "command", "unsandboxed",
                                          "write"}[kind];
}

const char *approval_scope_name(enum approval_scope scope)
{
    return (const char *[APPROVAL_SCOPES]){"", "once", "session", "always", "timed"}[scope];
}

void approval_request_add_target(struct approval_request *request, struct arena *arena)
{
    VEC_PUSH(arena, &request->hosts,
             arena_printf(arena, strchr(request->host, ':') ? "[%s]:%u" : "%s:%u", request->host,
                          request->port));
}

const char *approval_request_wish(const struct approval_request *request, struct arena *arena)
{
    const char *wish = (const char *[APPROVAL_KINDS]){
        "to connect to", "to let a command reach", "to run a command",
        "to run a command OUTSIDE the sandbox", "to change"}[request->kind];

    if (request->path)
        return arena_printf(arena, "%s %s", wish, text_escape(arena, request->path));
    VEC_EACH (host, &request->hosts)
        wish = arena_printf(arena, "%s%s %s", wish, host == request->hosts.items ? "" : ",", *host);
    return wish;
}

static void add_text(json_object *json, struct arena *arena, const char *name, const char *text)
{
    if (text)
        json_object_object_add(json, name, json_object_new_string(text_for_json(arena, text)));
}

static void add_list(json_object *json, struct arena *arena, const char *name,
                     const string_list *texts)
{
    json_object *list = json_object_new_array();

    VEC_EACH (text, texts)
        json_object_array_add(list, json_object_new_string(text_for_json(arena, *text)));
    json_object_object_add(json, name, list);
}

const char *approval_time(struct arena *arena, time_t when)
{
    char text[32];
    struct tm parts;

    return arena_strndup(arena, text,
                         strftime(text, sizeof(text), "%FT%TZ", gmtime_r(&when, &parts)));
}

const char *approval_request_json(const struct approval_request *request, struct arena *arena,
                                  long seconds)
{
    json_object *json = json_object_new_object();
    time_t now = time(NULL);
    struct utsname system;

    add_text(json, arena, "id", request->id);
    add_text(json, arena, "kind", approval_kind_name(request->kind));
    add_text(json, arena, "machine", uname(&system) == 0 ? system.nodename : "");
    add_text(json, arena, "account", request->account);
    json_object_object_add(json, "uid", json_object_new_int64(request->uid));
    add_text(json, arena, "session", request->session);
    if (request->host) {
        add_text(json, arena, "host", request->host);
        json_object_object_add(json, "port", json_object_new_int64(request->port));
    }
    if (request->kind == APPROVAL_HOSTS)
        add_list(json, arena, "hosts", &request->hosts);
    if (request->secrets.count)
        add_list(json, arena, "secrets", &request->secrets);
    add_text(json, arena, "directory", request->folder);
    add_text(json, arena, "command", request->command);
    add_text(json, arena, "path", request->path);
    add_text(json, arena, "diff", request->diff);
    add_text(json, arena, "asks", approval_request_wish(request, arena));
    add_text(json, arena, "rule", request->reason);
    add_text(json, arena, "time", approval_time(arena, now));
    add_text(json, arena, "expires", approval_time(arena, now + seconds));

    const char *line =
        arena_strdup(arena, json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(json);
    return line;
}
