#include "ctl/approve/pending.h"

#include "ctl/admin.h"
#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/daemon/places.h"
#include "lib/plan/inside.h"
#include "lib/session/address.h"
#include "lib/wire/blob.h"
#include "lib/wire/message.h"

#include <glob.h>
#include <json-c/json.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 10 * 1000
};

/* For a clear message. The holder of each request decides, and records whom it refuses. */
bool pending_check_caller(struct arena *arena, struct error *err)
{
    return !inside_shell(arena) ||
           error_refuse(err, "requests cannot be seen or answered from inside a sandbox");
}

/* An error with no text means that the request is gone. */
static bool receive(int socket, struct message *message, enum approval_message type,
                    struct error *err)
{
    *err = (struct error){0};
    if (socket < 0 || poll(&(struct pollfd){socket, POLLIN, 0}, 1, PATIENCE_MS) != 1 ||
        !message_receive(socket, message, MSG_DONTWAIT))
        return false;
    if (message->type != APPROVAL_FAILED)
        return message->type == type;
    message_get_number(message);
    return error_refuse(err, "%s", message_get_text(message));
}

static const char *field(json_object *json, struct arena *arena, const char *name)
{
    return text_escape(arena, json_object_get_string(json_object_object_get(json, name)) ?: "");
}

static const char *secrets_line(json_object *json, struct arena *arena)
{
    json_object *names = json_object_object_get(json, "secrets");
    size_t count =
        json_object_is_type(names, json_type_array) ? json_object_array_length(names) : 0;
    const char *line = "";

    for (size_t i = 0; i < count; i++)
        line = arena_printf(arena, "%s%s %s", line, i ? "," : "it can then be sent",
                            json_object_get_string(json_object_array_get_idx(names, i)) ?: "");
    return text_escape(arena, line);
}

/* Returns a socket on which the request can be answered, or -1. */
static int call(struct listed_request *request, struct arena *arena, struct error *err)
{
    AUTO_CLOSE int socket = address_call(request->socket, request->holder);
    struct message message;

    if (!receive(socket, &message, APPROVAL_REQUEST, err))
        return -1;
    AUTO_CLOSE int blob = message.fd;
    request->json = blob_read(arena, blob, APPROVAL_JSON_LIMIT, NULL);
    if (!request->json)
        return -1;

    json_object *json = json_tokener_parse(request->json);
    request->id = field(json, arena, "id");
    request->kind = field(json, arena, "kind");
    request->account = field(json, arena, "account");
    request->machine = field(json, arena, "machine");
    request->asks = field(json, arena, "asks");
    request->rule = field(json, arena, "rule");
    request->folder = field(json, arena, "directory");
    request->command = field(json, arena, "command");
    request->diff = json_object_get_string(json_object_object_get(json, "diff"));
    request->diff = arena_strdup(arena, request->diff ?: "");
    request->time = field(json, arena, "time");
    request->expires = field(json, arena, "expires");
    request->secrets = secrets_line(json, arena);
    json_object_put(json);
    return io_take(&socket);
}

static void find_in(struct listed_requests *requests, struct arena *arena, const char *folder,
                    uid_t holder)
{
    struct error err;
    glob_t found;

    if (glob(arena_printf(arena, "%s/*.*", folder), 0, NULL, &found) != 0)
        return;
    for (char **path = found.gl_pathv; *path; path++) {
        struct listed_request request = {.socket = arena_strdup(arena, *path), .holder = holder};
        AUTO_CLOSE int socket = call(&request, arena, &err);
        if (socket >= 0)
            VEC_PUSH(arena, &requests->all, request);
        else if (err.text[0])
            requests->withheld = arena_strdup(arena, err.text);
    }
    globfree(&found);
}

static int by_age(const void *one, const void *other)
{
    const struct listed_request *left = one;
    const struct listed_request *right = other;

    return strcmp(left->time, right->time) ?: strverscmp(left->socket, right->socket);
}

struct listed_requests pending_find(struct arena *arena)
{
    const char *home = runtime_dir_path(arena, "/tmp", geteuid());
    struct listed_requests requests = {0};
    struct stat info;

    find_in(&requests, arena, APPROVALS_FOLDER, 0);
    /* Anyone can make a folder of that name, with links to sockets that keep a caller waiting. */
    if (lstat(home, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid())
        find_in(&requests, arena, arena_printf(arena, "%s/" APPROVALS_NAME, home), geteuid());
    if (requests.all.count)
        qsort(requests.all.items, requests.all.count, sizeof(*requests.all.items), by_age);
    return requests;
}

void pending_print(const struct listed_request *request)
{
    const char *lines[][2] = {{"command", request->command}, {"in", request->folder},
                              {"machine", request->machine}, {"rule", request->rule},
                              {"secrets", request->secrets}, {"until", request->expires}};

    /* Nothing is wrapped, as a break could change what a command seems to do. */
    printf("%s  %s asks %s\n", request->id, *request->account ? request->account : "your sandbox",
           request->asks);
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        if (*lines[i][1])
            printf("    %-8s %s\n", lines[i][0], lines[i][1]);
    struct arena arena = {0};
    char *rest = arena_strdup(&arena, request->diff);
    for (char *line; (line = strsep(&rest, "\n")) && (*line || rest);)
        printf("    | %s\n", text_escape(&arena, line));
    arena_free(&arena);
}

bool pending_answer(const struct listed_request *request, struct arena *arena,
                    enum approval_scope scope, long seconds, struct error *err)
{
    struct listed_request now = *request;
    AUTO_CLOSE int socket = call(&now, arena, err);
    struct message message;

    message_start(&message, APPROVAL_ANSWER);
    message_put_number(&message, scope);
    message_put_number(&message, (uint32_t)seconds);
    message_put_text(&message, admin_person(arena));
    /* Another request may have taken its socket since. */
    if (socket >= 0 && !strcmp(now.id, request->id) && message_send(socket, &message, 0) &&
        receive(socket, &message, APPROVAL_TAKEN, err))
        return puts(text_escape(arena, message_get_text(&message))) >= 0 ||
               error_set(err, "cannot write the output: %m");
    return !err->text[0] && error_set(err, "request %s waits no longer", request->id);
}
