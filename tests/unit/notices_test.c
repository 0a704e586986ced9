#include "tests/unit/unit.h"

#include "lib/base/io.h"
#include "lib/wire/message.h"
#include "proxy/control/notices.h"

#include <sys/socket.h>

struct line {
    struct notices notices;
    int reader;
};

static void close_line(struct line *line)
{
    io_close(&line->notices.socket);
    io_close(&line->reader);
}

static struct line open_line(void)
{
    int ends[2] = {-1, -1};

    CU_ASSERT_EQUAL(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    return (struct line){.notices.socket = ends[0], .reader = ends[1]};
}

/* Sends a notice, and returns what arrives. */
static const char *shown(struct line *line, const char *text, time_t now)
{
    struct message message;

    notices_send_at(&line->notices, "", text, now);
    if (!message_receive(line->reader, &message, MSG_DONTWAIT))
        return "nothing";
    return arena_strdup(unit_arena(), message_get_text(&message));
}

TEST(a_notice_is_repeated_only_after_a_quiet_spell)
{
    struct line line = open_line();

    CHECK_TEXT(shown(&line, "a", 0), "a");
    CHECK_TEXT(shown(&line, "b", 0), "b");
    CHECK_TEXT(shown(&line, "a", NOTICE_QUIET_SECONDS - 1), "nothing");
    CHECK_TEXT(shown(&line, "a", NOTICE_QUIET_SECONDS), "nothing");
    CHECK_TEXT(shown(&line, "b", NOTICE_QUIET_SECONDS), "b");
    close_line(&line);
}

TEST(a_flood_of_different_notices_ends_in_one_summary)
{
    struct line line = open_line();

    for (int i = 0; i < NOTICE_SLOTS; i++)
        CHECK_CONTAINS(shown(&line, arena_printf(unit_arena(), "host %d", i), 0), "host");
    CHECK_CONTAINS(shown(&line, "a", 0), "too many to list");
    CHECK_TEXT(shown(&line, "b", 0), "nothing");
    CHECK_TEXT(shown(&line, "b", NOTICE_QUIET_SECONDS), "b");
    close_line(&line);
}

TEST(notices_never_wait_for_a_reader)
{
    struct line line = open_line();

    for (time_t i = 0; i < 10000; i++)
        notices_send_at(&line.notices, "", "unread", i * NOTICE_QUIET_SECONDS);
    CHECK_TEXT(shown(&line, "late", 0), "unread");
    close_line(&line);
}
