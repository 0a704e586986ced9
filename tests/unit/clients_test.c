#include "proxy/control/audit.h"
#include "tests/unit/unit.h"

#include <event2/event.h>

static void meet_many(struct proxy_audit *audit, uint16_t first)
{
    for (int port = first; port < first + AUDIT_RECENT_CLIENTS; port++)
        audit_know_client(audit, (uint16_t)port, "other", "curl");
}

TEST(the_proxy_forgets_a_client_only_some_time_after_its_connection_has_ended)
{
    struct event_base *events = event_base_new();
    struct proxy_audit audit = {0};

    audit_start(&audit, events, -1);
    audit_know_client(&audit, 1, "open", "git");
    audit_know_client(&audit, 2, "gone", "git");
    struct known_client *held = audit_hold_client(&audit, 1);
    meet_many(&audit, 1000);
    CHECK_TEXT(TEXT("%s", audit_client_of(&audit, 1).step), "open");
    CHECK_TEXT(TEXT("%s", audit_client_of(&audit, 2).step), "");
    audit_release_client(held);
    CHECK_TEXT(TEXT("%s", audit_client_of(&audit, 1).step), "open");
    meet_many(&audit, 2000);
    CHECK_TEXT(TEXT("%s", audit_client_of(&audit, 1).step), "");
    audit_stop(&audit);
    event_base_free(events);
}
