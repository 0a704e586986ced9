#include "lib/daemon/events.h"

#include "lib/daemon/call.h"

#include <stdio.h>

enum {
    RULE_SIZE = 2000
};

bool managed_report(const struct managed_link *link, enum daemon_event event, const char *rule,
                    struct error *err)
{
    struct message message;
    char cut[RULE_SIZE];

    if (link->socket < 0)
        return true;
    message_start(&message, DAEMON_EVENT);
    message_put_number(&message, event);
    snprintf(cut, sizeof(cut), "%s", rule);
    message_put_text(&message, cut);
    return call_ask(link->socket, &message, DAEMON_DONE, err);
}
