#include "lib/daemon/events.h"

#include "lib/daemon/call.h"

#include <stdio.h>
#include <string.h>

enum {
    TEXT_SIZE = 2000 /* three of them fit a message */
};

static void put_cut(struct message *message, const char *text)
{
    char cut[TEXT_SIZE];

    snprintf(cut, sizeof(cut), "%s", text ? text : "");
    message_put_text(message, cut);
}

bool managed_report(const struct managed_link *link, enum daemon_event event, const char *rule,
                    const char *path, const char *grant, struct error *err)
{
    struct message message;

    if (link->socket < 0)
        return true;
    message_start(&message, DAEMON_EVENT);
    message_put_number(&message, event);
    put_cut(&message, rule);
    put_cut(&message, path);
    put_cut(&message, grant && strlen(grant) < TEXT_SIZE ? grant : NULL);
    return call_ask(link->socket, &message, DAEMON_DONE, err);
}
