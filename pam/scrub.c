#include "pam/scrub.h"

#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/credentials/variables.h"
#include "lib/daemon/audit/audit.h"
#include "lib/daemon/call.h"
#include "lib/wire/blob.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum {
    ITEM_LIMIT = 256,
    METHODS_LIMIT = 6000, /* a certificate for the largest RSA key has its id before this */
};

struct rules {
    string_list removed; /* patterns */
    string_list wanted;
    string_list passed; /* patterns that the defaults spare */
    bool built_in;
};

const char *scrub_item(pam_handle_t *pam, int type)
{
    const void *item = NULL;

    return pam_get_item(pam, type, &item) == PAM_SUCCESS && item ? item : "";
}

static bool receive_rules(struct rules *rules, struct arena *arena, int socket, struct error *err)
{
    struct message message;

    for (size_t i = 0; credential_loader_pattern(i); i++)
        VEC_PUSH(arena, &rules->removed, credential_loader_pattern(i));
    while (call_receive(socket, &message, err)) {
        if (message.type == DAEMON_RULES) {
            rules->built_in = message_get_number(&message) != 0;
            return message_complete(&message) || call_garbled(err);
        }
        const char *text = arena_strdup(arena, message_get_text(&message));
        if (!message_complete(&message))
            return call_garbled(err);
        VEC_PUSH(arena, message.type == DAEMON_PASS ? &rules->passed : &rules->removed, text);
        if (message.type == DAEMON_WANT)
            VEC_PUSH(arena, &rules->wanted, text);
    }
    return false;
}

static bool hand_over(int socket, const char *name, const char *value, struct error *err)
{
    AUTO_CLOSE int blob = blob_make(value, strlen(value));
    struct message message;

    message_start(&message, DAEMON_VALUE);
    message_put_text(&message, name);
    message.fd = blob;
    return blob >= 0 ? call_send(socket, &message, err)
                     : error_set(err, "cannot hand %s to sbxpolicyd: %m", name);
}

/* Sets `ticket` if the daemon keeps values under a new one. */
static bool consult(pam_handle_t *pam, uid_t uid, bool is_new, struct rules *rules,
                    const char **ticket, struct arena *arena, struct error *err)
{
    const char *texts[] = {scrub_item(pam, PAM_SERVICE),
                           scrub_item(pam, PAM_RHOST),
                           scrub_item(pam, PAM_TTY),
                           pam_getenv(pam, DAEMON_TICKET_VARIABLE),
                           pam_getenv(pam, DAEMON_LOGIN_VARIABLE),
                           scrub_item(pam, PAM_RUSER),
                           pam_getenv(pam, "SSH_CONNECTION")};
    struct message message;
    AUTO_CLOSE int socket = call_open(&message, DAEMON_LOGIN, err);

    message_put_number(&message, uid);
    message_put_number(&message, is_new);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        message_put_text(&message,
                         arena_printf(arena, "%.*s", ITEM_LIMIT, texts[i] ? texts[i] : ""));
    message_put_text(&message, arena_printf(arena, "%.*s", METHODS_LIMIT,
                                            pam_getenv(pam, "SSH_AUTH_INFO_0") ?: ""));
    if (socket < 0 || !call_send(socket, &message, err) ||
        !receive_rules(rules, arena, socket, err))
        return false;
    VEC_EACH (name, &rules->wanted) {
        const char *value = pam_getenv(pam, *name);
        if (value && value[0] && !hand_over(socket, *name, value, err))
            return false;
    }
    message_start(&message, DAEMON_DONE);
    if (!call_ask(socket, &message, DAEMON_DONE, err))
        return false;
    *ticket = arena_strdup(arena, message_get_text(&message));
    return true;
}

static bool is_named(const string_list *patterns, const char *name)
{
    VEC_EACH (pattern, patterns)
        if (fnmatch(*pattern, name, 0) == 0)
            return true;
    return false;
}

/* `entry` is "NAME=VALUE", and is changed. PAM removes a name that comes without "=". */
static bool judge(pam_handle_t *pam, const struct rules *rules, char *entry)
{
    size_t length = strcspn(entry, "=");
    char *value = entry + length + (entry[length] == '=');

    entry[length] = '\0';
    if (!is_named(&rules->removed, entry)) {
        enum credential_fate fate = credential_default_fate(entry, value);
        if (fate == FATE_KEPT || !rules->built_in || is_named(&rules->passed, entry))
            return true;
        if (fate == FATE_STRIPPED) {
            credential_strip_user_info(value, value);
            entry[length] = '=';
        }
    }
    return pam_putenv(pam, entry) == PAM_SUCCESS;
}

static bool apply(pam_handle_t *pam, const struct rules *rules)
{
    char **entries = pam_getenvlist(pam);
    bool good = entries != NULL;

    for (char **entry = entries; entry && *entry; entry++) {
        size_t length = strlen(*entry);
        good = judge(pam, rules, *entry) && good;
        explicit_bzero(*entry, length);
        free(*entry);
    }
    free(entries);
    return good;
}

static bool name_login(pam_handle_t *pam, struct arena *arena, struct error *err)
{
    return pam_putenv(pam, arena_printf(arena, DAEMON_LOGIN_VARIABLE "=%s",
                                        text_draw(arena, AUDIT_ID_DIGITS))) == PAM_SUCCESS ||
           error_set(err, "cannot change the login's environment");
}

bool scrub_login(pam_handle_t *pam, uid_t uid, bool is_new, struct error *err)
{
    struct arena arena = {0};
    struct rules rules = {0};
    const char *ticket = "";
    bool good = (!is_new || name_login(pam, &arena, err)) &&
                consult(pam, uid, is_new, &rules, &ticket, &arena, err);

    if (!good)
        VEC_PUSH(&arena, &rules.removed, "*");
    if (!apply(pam, &rules) ||
        (ticket[0] && pam_putenv(pam, arena_printf(&arena, DAEMON_TICKET_VARIABLE "=%s", ticket)) !=
                          PAM_SUCCESS))
        good = good && error_set(err, "cannot change the login's environment");
    arena_free(&arena);
    return good;
}
