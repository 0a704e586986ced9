#include "pam/scrub.h"

#include "lib/base/io.h"
#include "lib/base/variables.h"
#include "lib/daemon/call.h"
#include "lib/wire/blob.h"

#include <stdlib.h>
#include <string.h>

enum {
    ITEM_LIMIT = 256
};

const char *scrub_item(pam_handle_t *pam, int type)
{
    const void *item = NULL;

    return pam_get_item(pam, type, &item) == PAM_SUCCESS && item ? item : "";
}

bool scrub_variables(string_list *variables, pam_handle_t *pam, struct arena *arena)
{
    char **entries = pam_getenvlist(pam);

    for (char **entry = entries; entry && *entry; entry++) {
        VEC_PUSH(arena, variables, arena_strdup(arena, *entry));
        explicit_bzero(*entry, strlen(*entry));
        free(*entry);
    }
    free(entries);
    return entries != NULL;
}

static bool consult(pam_handle_t *pam, uid_t uid, bool is_new, const string_list *variables,
                    string_list *changes, struct arena *arena, struct error *err)
{
    static const int items[] = {PAM_SERVICE, PAM_RHOST, PAM_TTY, PAM_RUSER};
    struct message message;
    AUTO_CLOSE int socket = call_open(&message, DAEMON_LOGIN, err);

    message_put_number(&message, uid);
    message_put_number(&message, is_new);
    for (size_t i = 0; i < COUNT_OF(items); i++)
        message_put_text(&message,
                         arena_printf(arena, "%.*s", ITEM_LIMIT, scrub_item(pam, items[i])));
    if (socket < 0 || !call_send(socket, &message, err))
        return false;
    AUTO_CLOSE int question = blob_make_list(variables);
    if (question < 0)
        return error_set(err, "cannot hand the login's variables to sbxpolicyd: %m");
    message_start(&message, DAEMON_VARIABLES);
    message.fd = question;
    if (!call_ask(socket, &message, DAEMON_DONE, err))
        return false;
    AUTO_CLOSE int answer = message.fd;
    return blob_read_list(changes, arena, answer, DAEMON_TEXT_LIMIT) || call_garbled(err);
}

/* PAM removes a name that comes without "=". */
bool scrub_login(pam_handle_t *pam, uid_t uid, bool is_new, struct error *err)
{
    struct arena arena = {0};
    string_list variables = {0};
    string_list changes = {0};
    bool good = scrub_variables(&variables, pam, &arena)
                    ? consult(pam, uid, is_new, &variables, &changes, &arena, err)
                    : error_set(err, "cannot read the login's environment");

    VEC_EACH (change, &changes)
        good = good && (pam_putenv(pam, *change) == PAM_SUCCESS ||
                        error_set(err, "cannot change the login's environment"));
    VEC_EACH (variable, &variables) {
        if (!good)
            pam_putenv(pam, variables_name(&arena, *variable));
        explicit_bzero((char *)*variable, strlen(*variable));
    }
    arena_free(&arena);
    return good;
}
