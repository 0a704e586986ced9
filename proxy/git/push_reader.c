#include "proxy/git/push_reader.h"

#include "lib/host/push_rule.h"
#include "proxy/memory.h"

#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"

enum {
    PREFIX = 4, /* a packet starts with its length, which counts these four digits */
    PACKET_LIMIT = 65520,
    SHA1_DIGITS = 40,
    SHA256_DIGITS = 64,
    GZIP_ONLY = MAX_WBITS + 16,
    STEP = 16 * 1024,
};

static void reject(struct push_reader *reader, const char *problem)
{
    if (reader->progress != PUSH_NEEDS_MORE)
        return;
    reader->progress = PUSH_UNREADABLE;
    reader->problem = problem;
}

/* The number of digits of the object id at `text`, if `next` follows it. Else 0. */
static size_t measure_id(const char *text, char next)
{
    size_t digits = strspn(text, HEX_DIGITS);

    return (digits == SHA1_DIGITS || digits == SHA256_DIGITS) && text[digits] == next ? digits : 0;
}

/* "OLD-ID NEW-ID NAME" */
static void take_update(struct push_reader *reader, const char *line)
{
    size_t digits = measure_id(line, ' ');

    if (!digits || measure_id(line + digits + 1, ' ') != digits) {
        reject(reader, "a line of it is no update of a ref");
        return;
    }
    const char *new_id = line + digits + 1;
    const char *name = new_id + digits + 1;
    if (strlen(name) > PUSH_REF_LIMIT || !ref_name_is_valid(name))
        reject(reader, "the name of a ref is not valid");
    else
        VEC_PUSH(&reader->arena, &reader->updates,
                 (struct ref_update){arena_strdup(&reader->arena, name),
                                     .deletes = strspn(new_id, "0") == digits});
}

static void take_capabilities(struct push_reader *reader, char *list)
{
    for (const char *name; (name = strtok_r(list, " ", &list));) {
        reader->wants_report |= !strcmp(name, "report-status") || !strcmp(name, "report-status-v2");
        reader->wants_sideband |= !strcmp(name, "side-band-64k");
    }
}

/*
 * `git push --signed` lists its updates inside a certificate. Servers differ on where its headers
 * end and its signature starts, so every line of it that starts with an id counts as an update.
 */
static void take_certified(struct push_reader *reader, const char *line)
{
    if (!strcmp(line, "push-cert-end"))
        reader->in_certificate = false;
    else if (strspn(line, HEX_DIGITS) >= SHA1_DIGITS)
        take_update(reader, line);
}

/* `line` has a NUL added, and may hold another before the client's capabilities. */
static void take_line(struct push_reader *reader, char *line, size_t length)
{
    bool is_ended = length && line[length - 1] == '\n';

    if (is_ended)
        line[--length] = '\0';
    bool has_capabilities = strlen(line) < length;
    /* git joins the packets of a certificate, so each must be exactly one line. */
    if (memchr(line, '\n', length) || (reader->in_certificate && (!is_ended || has_capabilities))) {
        reject(reader, "a packet of it is not one line");
        return;
    }
    if (has_capabilities)
        take_capabilities(reader, line + strlen(line) + 1);
    if (reader->in_certificate)
        take_certified(reader, line);
    else if (!strcmp(line, "push-cert"))
        reader->in_certificate = true;
    else if (strncmp(line, "shallow ", strlen("shallow ")) != 0 ||
             !measure_id(line + strlen("shallow "), '\0'))
        take_update(reader, line);
}

/* Before a large push git sends an empty list, to see whether it is logged in. Nothing follows. */
static void take_flush(struct push_reader *reader)
{
    reader->flushed = true;
    if (reader->in_certificate)
        reject(reader, "its certificate has no end");
    else if (reader->updates.count)
        reader->progress = PUSH_LISTED;
}

/* Returns whether there was a whole packet to take. */
static bool take_packet(struct push_reader *reader)
{
    struct buffer *input = &reader->input;
    char text[PACKET_LIMIT];

    if (reader->flushed && input->length)
        reject(reader, "something follows its empty list of refs");
    if (reader->progress != PUSH_NEEDS_MORE || input->length < PREFIX)
        return false;
    *(char *)mempcpy(text, input->bytes, PREFIX) = '\0';
    size_t length = strtoul(text, NULL, 16);
    if (strspn(text, HEX_DIGITS) != PREFIX || (length && length <= PREFIX) || length > PACKET_LIMIT)
        reject(reader, "it is not in git's packets");
    else if (reader->size + length > PUSH_LIST_LIMIT)
        reject(reader, "its list of refs is over 8 MiB");
    if (reader->progress != PUSH_NEEDS_MORE || input->length < length)
        return false;
    if (length) {
        *(char *)mempcpy(text, input->bytes + PREFIX, length - PREFIX) = '\0';
        take_line(reader, text, length - PREFIX);
    } else {
        take_flush(reader);
    }
    reader->size += length;
    buffer_drop(input, length ? length : PREFIX);
    return true;
}

static void take_packets(struct push_reader *reader)
{
    while (take_packet(reader))
        continue;
}

/* In steps, so that nothing is unpacked beyond the end of the list. */
static void unpack(struct push_reader *reader, const char *bytes, size_t length)
{
    z_stream *zlib = reader->zlib;

    zlib->next_in = (const Bytef *)bytes;
    zlib->avail_in = (uInt)length;
    do {
        zlib->next_out = (Bytef *)buffer_reserve(&reader->input, STEP);
        zlib->avail_out = STEP;
        int code = inflate(zlib, Z_SYNC_FLUSH);
        buffer_commit(&reader->input, STEP - zlib->avail_out);
        take_packets(reader);
        /* Some servers read on into a second gzip stream, and some do not. */
        if (code == Z_STREAM_END ? zlib->avail_in != 0 : code != Z_OK && code != Z_BUF_ERROR)
            reject(reader, "it is not one valid gzip stream");
    } while (reader->progress == PUSH_NEEDS_MORE && (zlib->avail_in || !zlib->avail_out));
}

void push_reader_expect_gzip(struct push_reader *reader)
{
    reader->zlib = arena_alloc(&reader->arena, sizeof(*reader->zlib));
    if (inflateInit2(reader->zlib, GZIP_ONLY) != Z_OK)
        memory_exhausted();
}

enum push_progress push_reader_feed(struct push_reader *reader, const char *bytes, size_t length,
                                    bool last)
{
    if (reader->progress != PUSH_NEEDS_MORE)
        return reader->progress;
    if (reader->zlib) {
        unpack(reader, bytes, length);
    } else {
        buffer_add(&reader->input, bytes, length);
        take_packets(reader);
    }
    if (last && !reader->flushed)
        reject(reader, "it ends within its list of refs");
    if (last && reader->progress == PUSH_NEEDS_MORE)
        reader->progress = PUSH_LISTED;
    return reader->progress;
}

void push_reader_clear(struct push_reader *reader)
{
    if (reader->zlib)
        inflateEnd(reader->zlib);
    buffer_clear(&reader->input);
    arena_free(&reader->arena);
    *reader = (struct push_reader){0};
}
