#include "tests/unit/unit.h"

#include "proxy/net/buffer.h"
#include "proxy/tls/hello.h"

#include <stdlib.h>
#include <string.h>

#define PADDING "\0\x15\0\x02\0\0"
#define NAME "\0\0\0\x0c\0\x0a\0\0\x07ok.test"
#define TWO_NAMES "\0\0\0\x16\0\x14\0\0\x07ok.test\0\0\x07no.test"

/* A hello with these extensions, in records of `record_size` bytes. */
#define HELLO(extensions, record_size) make_hello(extensions, sizeof(extensions) - 1, record_size)

static struct buffer make_hello(const char *extensions, size_t length, size_t record_size)
{
    unsigned char message[256] = {1, 0, 0, (unsigned char)(43 + length), 3, 3, [40] = 2, 0x13, 1,
                                  1, 0, 0, (unsigned char)length};
    size_t total = 47 + length;
    struct buffer wire = {0};

    memcpy(message + 47, extensions, length);
    for (size_t at = 0; at < total; at += record_size) {
        size_t size = total - at < record_size ? total - at : record_size;
        buffer_add(&wire, (unsigned char[]){22, 3, 1, 0, (unsigned char)size}, 5);
        buffer_add(&wire, message + at, size);
    }
    return wire;
}

static enum tls_hello_kind kind_of(struct buffer wire)
{
    struct tls_hello hello;
    enum tls_hello_kind kind = tls_hello_read(&hello, wire.bytes, wire.length);

    buffer_clear(&wire);
    return kind;
}

TEST(the_server_name_is_found_however_the_hello_is_split)
{
    for (size_t record_size = 1; record_size < 80; record_size++) {
        struct buffer wire = HELLO(PADDING NAME, record_size);
        struct tls_hello hello = {0};
        size_t length = 0;

        while (length < wire.length &&
               tls_hello_read(&hello, wire.bytes, length) == HELLO_INCOMPLETE)
            length++;
        CU_ASSERT_EQUAL(length, wire.length);
        CU_ASSERT_EQUAL(tls_hello_read(&hello, wire.bytes, length), HELLO_NAMED);
        CHECK_TEXT(hello.name, "ok.test");
        buffer_clear(&wire);
    }
}

TEST(a_hello_need_not_name_a_server)
{
    CU_ASSERT_EQUAL(kind_of(HELLO(PADDING, 200)), HELLO_UNNAMED);
    CU_ASSERT_EQUAL(kind_of(HELLO("", 200)), HELLO_UNNAMED);
}

TEST(other_protocols_are_known_by_their_first_bytes)
{
    struct tls_hello hello;

    CU_ASSERT_EQUAL(tls_hello_read(&hello, "S", 1), HELLO_NOT_TLS);
    CU_ASSERT_EQUAL(tls_hello_read(&hello, "\x16\0", 2), HELLO_NOT_TLS);
}

TEST(a_hello_whose_name_is_in_doubt_is_malformed)
{
    struct tls_hello hello;

    CU_ASSERT_EQUAL(kind_of(HELLO(NAME NAME, 200)), HELLO_MALFORMED);
    CU_ASSERT_EQUAL(kind_of(HELLO(TWO_NAMES, 200)), HELLO_MALFORMED);
    CU_ASSERT_EQUAL(kind_of(HELLO(NAME "\0\x15\0\x09", 200)), HELLO_MALFORMED);
    CU_ASSERT_EQUAL(tls_hello_read(&hello, "\x15\3\1\0\2\1\x5a", 7), HELLO_MALFORMED);
    CU_ASSERT_EQUAL(tls_hello_read(&hello, "\x16\3\1\0\0", 5), HELLO_MALFORMED);
}

TEST(an_endless_hello_is_not_waited_for)
{
    static const char wire[TLS_HELLO_LIMIT] = "\x16\3\1\xff\xff";
    struct tls_hello hello;

    CU_ASSERT_EQUAL(tls_hello_read(&hello, wire, sizeof(wire) - 1), HELLO_INCOMPLETE);
    CU_ASSERT_EQUAL(tls_hello_read(&hello, wire, sizeof(wire)), HELLO_MALFORMED);
}

TEST(a_damaged_hello_yields_no_name_longer_than_itself)
{
    unsigned seed = 1;
    size_t overruns = 0;

    for (int round = 0; round < 20000; round++) {
        struct buffer wire = HELLO(PADDING NAME, 30);
        struct tls_hello hello = {0};

        for (int i = 0; i < 3; i++)
            wire.bytes[(size_t)rand_r(&seed) % wire.length] = (char)rand_r(&seed);
        tls_hello_read(&hello, wire.bytes, wire.length);
        overruns += hello.name_length >= wire.length;
        buffer_clear(&wire);
    }
    CU_ASSERT_EQUAL(overruns, 0);
}
