#include "tests/unit/unit.h"

#include "lib/base/io.h"
#include "proxy/net/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

static void count_wake(void *count)
{
    ++*(int *)count;
}

TEST(a_stream_sends_small_writes_without_delay)
{
    struct event_base *events = event_base_new();
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    struct stream *stream = stream_new(events, fd);
    int on = 0;
    socklen_t size = sizeof(on);

    CU_ASSERT_EQUAL(getsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, &size), 0);
    CU_ASSERT_TRUE(on);
    stream_free(stream);
    event_base_free(events);
}

TEST(a_stream_stops_reading_while_its_input_is_full)
{
    static const char block[STREAM_WINDOW / 4];
    struct event_base *events = event_base_new();
    int ends[2] = {-1, -1};
    int wakes = 0;

    CU_ASSERT_EQUAL(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    struct stream *stream = stream_new(events, ends[0]);
    stream_adopt(stream, count_wake, &wakes);
    for (int i = 0; i < 6; i++) {
        CU_ASSERT_TRUE(io_write_all(ends[1], block, sizeof(block)));
        stream_sync(stream);
        event_base_loop(events, EVLOOP_ONCE | EVLOOP_NONBLOCK);
    }
    CU_ASSERT_EQUAL(wakes, 4);
    CU_ASSERT_EQUAL(stream->input.length, STREAM_WINDOW);

    buffer_clear(&stream->input);
    stream_sync(stream);
    event_base_loop(events, EVLOOP_ONCE | EVLOOP_NONBLOCK);
    CU_ASSERT_EQUAL(stream->input.length, 2 * sizeof(block));
    stream_free(stream);
    io_close(&ends[1]);
    event_base_free(events);
}
