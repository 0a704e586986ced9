#include "proxy/control/notices.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/wire/message.h"
#include "lib/wire/proxy.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* The slot that holds this line, else a free one, else NULL. */
static struct recent_notice *find_slot(struct notices *notices, uint64_t hash, time_t now)
{
    struct recent_notice *unused = NULL;

    for (size_t i = 0; i < NOTICE_SLOTS; i++) {
        struct recent_notice *slot = &notices->recent[i];
        if (slot->until <= now)
            unused = slot;
        else if (slot->hash == hash)
            return slot;
    }
    return unused;
}

static bool deliver(struct notices *notices, uint32_t type, const char *step, const char *text,
                    time_t now)
{
    struct message message;
    int ends[2] = {-1, -1};
    long began = clock_now();

    if (notices->second != now)
        notices->waited_ms = 0;
    notices->second = now;
    bool waits = *step && notices->waited_ms < NOTICE_WAIT_MS && pipe2(ends, O_CLOEXEC) == 0;
    message_start(&message, type);
    message_put_text(&message, text);
    message_put_text(&message, step);
    message.fd = ends[1];
    bool sent = message_send(notices->socket, &message, MSG_DONTWAIT);
    io_close(&ends[1]);
    if (waits)
        poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, (int)(NOTICE_WAIT_MS - notices->waited_ms));
    io_close(&ends[0]);
    notices->waited_ms += clock_now() - began;
    return sent;
}

static void send_as(struct notices *notices, uint32_t type, const char *step, const char *text,
                    time_t now)
{
    /* A collision costs one line of stderr, and the client is answered all the same. */
    uint64_t hash = path_hash(text) + 3 * path_hash(step);
    struct recent_notice *slot = find_slot(notices, hash, now);

    if (!slot) {
        slot = &notices->overflow;
        text = "more connections were blocked, too many to list";
        step = "";
    }
    if (slot->until > now || deliver(notices, type, step, text, now))
        *slot = (struct recent_notice){hash, now + NOTICE_QUIET_SECONDS};
}

void notices_send_at(struct notices *notices, const char *step, const char *text, time_t now)
{
    send_as(notices, PROXY_NOTICE, step, text, now);
}

void notices_send_to(struct notices *notices, const char *step, const char *text)
{
    notices_send_at(notices, step, text, clock_now() / 1000);
}

void notices_send_waiting(struct notices *notices, const char *text)
{
    send_as(notices, PROXY_WAITING, "", text, clock_now() / 1000);
}

void notices_send(struct notices *notices, const char *text)
{
    notices_send_to(notices, "", text);
}

void notices_forget(struct notices *notices)
{
    memset(notices->recent, 0, sizeof(notices->recent));
    notices->overflow = (struct recent_notice){0};
}
