/* An account's messages to the daemon. What would touch the machine has a stand-in here. */
#include "policyd/handlers/handlers.h"
#include "tests/fuzz/fuzz.h"

#include "lib/base/io.h"
#include "lib/daemon/audit/entry.h"
#include "lib/daemon/store.h"
#include "lib/wire/blob.h"
#include "lib/wire/daemon.h"
#include "policyd/account.h"
#include "policyd/handlers/approval.h"
#include "policyd/login_secrets.h"
#include "policyd/scribe_link.h"
#include "policyd/worker.h"

#include <json-c/json.h>
#include <sys/socket.h>

#define SECRET "sesame-x"
#define MESSAGE_END '\377'

enum {
    MESSAGE_COUNT_LIMIT = 20 /* they and their answers must fit the socket */
};

static unsigned commands_logged;

void __wrap_record_write(struct record *record)
{
    struct entry entry;

    REQUIRE(entry_next(&entry, record->audit, SOURCE_OWN, &record->fields));
    arena_free(&record->arena);
    const char *line = json_object_to_json_string(entry.json);
    json_tokener *tokener = json_tokener_new();
    bool ascii = true;

    /* In strict mode, json-c 0.18 takes each byte above 127 for a control character. */
    for (const char *next = line; *next; next++)
        ascii = ascii && (unsigned char)*next < 0x80;
    json_tokener_set_flags(tokener, (ascii ? JSON_TOKENER_STRICT : 0) | JSON_TOKENER_VALIDATE_UTF8);
    json_object *again = json_tokener_parse_ex(tokener, line, -1);
    REQUIRE(json_object_equal(again, entry.json));
    REQUIRE(!strpbrk(line, "\r\n\033") && !strstr(line, SECRET));
    REQUIRE_SAME(json_object_get_string(json_object_object_get(again, "account")), "agent");
    commands_logged +=
        !strcmp(json_object_get_string(json_object_object_get(again, "event")), "command");
    json_object_put(again);
    json_object_put(entry.json);
    json_tokener_free(tokener);
}

string_list store_versions(struct arena *arena)
{
    (void)arena;
    return (string_list){0};
}

string_list login_secrets_find(struct arena *arena, uid_t uid, const char *ticket)
{
    (void)uid;
    (void)ticket;
    return store_versions(arena);
}

bool active_policy_is_usable(const struct active_policy *current, struct error *err)
{
    (void)err;
    return current;
}

bool account_adopt(struct worker *worker, uid_t uid, struct error *err)
{
    (void)err;
    worker->account = (struct policy_account){.name = "agent", .home = "/home/agent"};
    worker->audit = (struct audit){.account = "agent", .uid = uid};
    return true;
}

void account_guard_secrets(struct worker *worker, const string_list *entries)
{
    (void)entries;
    VEC_PUSH(&worker->arena, &worker->audit.secrets, SECRET);
}

void account_name_session(struct worker *worker, const char *id)
{
    (void)worker;
    (void)id;
}

bool scribe_prepare(void)
{
    return true;
}

void approval_revoke(struct worker *worker)
{
    (void)worker;
}

/* No input has the type of message that leads to the rest. */

bool session_serve(struct worker *worker, struct message *request, struct error *err)
{
    (void)worker;
    return worker_reject(request, err);
}

#define LIKE_SESSION_SERVE(name) \
    __typeof__(session_serve) name __attribute__((alias("session_serve")))

LIKE_SESSION_SERVE(limits_move);
LIKE_SESSION_SERVE(limits_serve);
LIKE_SESSION_SERVE(opens_serve);
LIKE_SESSION_SERVE(login_judge_forwarding);
LIKE_SESSION_SERVE(login_serve);
LIKE_SESSION_SERVE(records_serve);

bool approval_pass_on(struct worker *worker, struct error *err)
{
    return session_serve(worker, &(struct message){0}, err);
}

bool active_policy_refresh(struct active_policy *current)
{
    (void)current;
    return false;
}

bool approval_serve(struct worker *worker, struct message *message, const char *folder,
                    const char *text, struct error *err)
{
    (void)folder;
    (void)text;
    return session_serve(worker, message, err);
}

/* A type, the text of a blob or "", and the fields. Returns whether it starts a command. */
static bool say(int socket, struct input *input)
{
    static const uint32_t types[] = {DAEMON_COMMAND, DAEMON_EVENT, DAEMON_EXIT, DAEMON_LOGIN};
    struct message message;
    size_t length;

    message_start(&message, types[input_byte(input) % COUNT_OF(types)]);
    const char *text = input_text(input);
    const char *fields = input_until(input, MESSAGE_END, &length);
    AUTO_CLOSE int blob = *text ? blob_make(text, strlen(text)) : -1;
    message.fd = blob;
    message_put_bytes(&message, fields, length);
    bool sent = message_send(socket, &message, MSG_DONTWAIT);
    message_get_text(&message);
    message_get_text(&message);
    if (!message_complete(&message)) { /* the ids of its step and login */
        message_get_text(&message);
        message_get_text(&message);
    }
    return sent && message.type == DAEMON_COMMAND && blob >= 0 && message_complete(&message);
}

/* Whatever follows it, a command is logged once, in lines of JSON that hold no secret. */
FUZZ(daemon)
{
    struct worker worker = {.signals = -1, .current = &(struct active_policy){0}};
    struct message request;
    struct error err;
    int ends[2];

    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    bool started = say(ends[0], input);
    for (int count = 1; input->left && count < MESSAGE_COUNT_LIMIT; count++)
        say(ends[0], input);
    shutdown(ends[0], SHUT_WR);

    worker.socket = ends[1];
    commands_logged = 0;
    message_start(&request, DAEMON_OPEN);
    REQUIRE(command_serve(&worker, &request, &err));
    REQUIRE(commands_logged == started);
    io_close(&ends[0]);
    io_close(&ends[1]);
    arena_free(&worker.arena);
}
