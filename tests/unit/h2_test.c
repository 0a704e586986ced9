#include "tests/unit/unit.h"

#include "lib/base/io.h"
#include "proxy/h2/connection.h"
#include "proxy/h2/stream.h"

#include <arpa/inet.h>
#include <sys/socket.h>

TEST(interim_responses_do_not_pile_up_for_a_client_of_http_2)
{
    static const char request[] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
                                  "\0\0\6\1\5\0\0\0\1\x82\x86\x84\1\1a";
    struct event_base *events = event_base_new();
    size_t written = 0;
    int ends[2];

    CU_ASSERT_EQUAL(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    struct stream *stream = stream_new(events, ends[0]);
    struct h2_connection *connection = h2_connection_new(stream, H2_TO_CLIENT);
    buffer_add(&stream->input, request, sizeof(request) - 1);
    h2_connection_receive(connection);
    struct http_end *client = h2_serve_client(connection);
    CU_ASSERT_PTR_NOT_NULL_FATAL(client);

    for (; written < 10000 && client->calls->has_room(client); written++)
        client->calls->write_head(client, &(struct http_message){.status = 103});
    CU_ASSERT(written > 0 && written < 1000);
    CU_ASSERT(h2_connection_sync(connection) && client->calls->has_room(client));

    client->calls->release(client);
    h2_connection_free(connection);
    stream_free(stream);
    io_close(&ends[1]);
    event_base_free(events);
}

TEST(cancelled_requests_do_not_pile_up_for_an_origin_that_takes_no_more)
{
    static const char settings[] = "\0\0\6\4\0\0\0\0\0\0\3\0\0\0\0"; /* 0 streams at a time */
    static const struct http_site site = {.target = {.name = "ok.test", .port = HTTP_PORT}};
    struct event_base *events = event_base_new();
    size_t asked = 0;
    int ends[2];

    CU_ASSERT_EQUAL(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    struct stream *stream = stream_new(events, ends[0]);
    struct h2_connection *connection = h2_connection_new(stream, H2_TO_ORIGIN);
    buffer_add(&stream->input, settings, sizeof(settings) - 1);
    h2_connection_receive(connection);

    for (; asked < 2000 && h2_connection_is_ready(connection); asked++) {
        struct http_end *origin = h2_ask_origin(connection, &site);
        origin->calls->write_head(origin, &(struct http_message){.method = "GET", .target = "/"});
        origin->calls->release(origin);
        h2_connection_sync(connection);
    }
    CU_ASSERT(asked >= H2_STREAM_LIMIT && asked < 1000);

    h2_connection_free(connection);
    stream_free(stream);
    io_close(&ends[1]);
    event_base_free(events);
}

/* Returns how many requests were sent before the connection ended. */
static uint32_t flood(uint32_t most, bool reads)
{
    static const char preface[] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0";
    struct event_base *events = event_base_new();
    uint32_t sent = 0;
    char sink[4096];
    int ends[2];

    CU_ASSERT_EQUAL(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    struct stream *stream = stream_new(events, ends[0]);
    struct h2_connection *connection = h2_connection_new(stream, H2_TO_CLIENT);
    buffer_add(&stream->input, preface, sizeof(preface) - 1);
    while (sent < most && !h2_connection_is_over(connection)) {
        for (int i = 0; i < 1000; i++) {
            uint32_t id = htonl(2 * sent++ + 1);
            buffer_add(&stream->input, "\0\0\6\1\5", 5);
            buffer_add(&stream->input, &id, sizeof(id));
            buffer_add(&stream->input, "\x82\x86\x84\1\1a", 6);
        }
        h2_connection_receive(connection);
        h2_connection_sync(connection);
        while (reads && recv(ends[1], sink, sizeof(sink), 0) > 0)
            continue;
    }
    h2_connection_free(connection);
    stream_free(stream);
    io_close(&ends[1]);
    event_base_free(events);
    return sent;
}

TEST(refusals_do_not_pile_up_for_a_client_of_http_2_that_reads_none)
{
    CU_ASSERT_EQUAL(flood(100000, true), 100000);
    CU_ASSERT(flood(100000, false) < 100000);
}
