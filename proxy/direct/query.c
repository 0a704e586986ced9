#include "proxy/direct/query.h"

#include <string.h>

enum {
    /* Places in the header. */
    FLAGS = 2,
    CODE = 3,
    QUESTIONS = 4,
    ANSWERS = 6,
    HEADER_SIZE = 12,

    FLAG_REPLY = 0x80,
    FLAG_OPERATION = 0x78,
    FLAG_AUTHORITATIVE = 0x04,
    FLAG_RECURSION_WANTED = 0x01,
    CODE_RECURSION_OFFERED = 0x80,

    LABEL_LIMIT = 63, /* what is more is a pointer, which a first name has no use for */
    POINTER = 0xc0,
    CLASS_INTERNET = 1,
    TYPE_AND_CLASS_SIZE = 4,
    LIFE_SECONDS = 60,
};

static unsigned number_at(const uint8_t *bytes)
{
    return (unsigned)bytes[0] << 8 | bytes[1];
}

static enum query_code read_question(struct query *query, size_t received)
{
    const uint8_t *packet = query->packet;
    char name[HOST_NAME_LIMIT + 1];
    size_t at = HEADER_SIZE;
    size_t length = 0;
    bool is_plain = true;

    for (; at < received && packet[at]; at += 1U + packet[at]) {
        size_t size = packet[at];
        if (size > LABEL_LIMIT || at + size >= received || length + size >= sizeof(name))
            return QUERY_MALFORMED;
        is_plain &= !memchr(packet + at + 1, '.', size);
        memcpy(name + length, packet + at + 1, size);
        length += size;
        name[length++] = '.';
    }
    if (++at + TYPE_AND_CLASS_SIZE > received)
        return QUERY_MALFORMED;
    query->length = at + TYPE_AND_CLASS_SIZE;
    query->packet[QUESTIONS + 1] = 1;
    query->type = number_at(packet + at);
    if (number_at(packet + at + 2) != CLASS_INTERNET)
        return QUERY_UNSUPPORTED;
    if (!is_plain || !host_target_parse(&query->host, name, length, 1) || query->host.is_address)
        return QUERY_NO_SUCH_NAME;
    query->host.port = 0;
    return QUERY_GOOD;
}

enum query_code query_read(struct query *query)
{
    size_t received = query->length;

    if (received < HEADER_SIZE || (query->packet[FLAGS] & FLAG_REPLY))
        return QUERY_IGNORED;
    unsigned questions = number_at(query->packet + QUESTIONS);

    memset(query->packet + QUESTIONS, 0, HEADER_SIZE - QUESTIONS);
    query->length = HEADER_SIZE;
    if (query->packet[FLAGS] & FLAG_OPERATION)
        return QUERY_UNSUPPORTED;
    return questions == 1 ? read_question(query, received) : QUERY_MALFORMED;
}

void query_give(struct query *query, unsigned type, const void *address)
{
    uint8_t size = type == QUERY_TYPE_A ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    const uint8_t record[] = {POINTER, HEADER_SIZE, 0, (uint8_t)type, 0, CLASS_INTERNET,
                              0,       0,           0, LIFE_SECONDS,  0, size};

    if (query->type != type)
        return;
    memcpy(mempcpy(query->packet + query->length, record, sizeof(record)), address, size);
    query->length += sizeof(record) + size;
    query->packet[ANSWERS + 1] = 1;
}

void query_finish(struct query *query, enum query_code code)
{
    /* Go takes an empty answer that claims neither authority nor recursion for a referral. */
    query->packet[FLAGS] &= FLAG_OPERATION | FLAG_RECURSION_WANTED;
    query->packet[FLAGS] |= FLAG_REPLY | FLAG_AUTHORITATIVE;
    query->packet[CODE] = (uint8_t)(CODE_RECURSION_OFFERED | code);
}
