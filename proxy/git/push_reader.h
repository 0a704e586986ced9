/*
 * Reads the list of ref updates that starts the body of a push; see gitprotocol-pack(5). It takes
 * only what git's own client would write, since servers differ on the rest.
 */
#pragma once

#include "lib/base/arena.h"
#include "proxy/net/buffer.h"

enum {
    PUSH_LIST_LIMIT = 8 << 20, /* bytes of the list: some 60,000 refs */
    PUSH_REF_LIMIT = 4096,     /* bytes of a ref's name */
};

struct ref_update {
    const char *name; /* valid for ref_name_is_valid */
    bool deletes;
};

enum push_progress {
    PUSH_NEEDS_MORE,
    PUSH_LISTED, /* `updates` is whole, and the rest of the body is options and objects */
    PUSH_UNREADABLE,
};

/* Ready for a plain body when zeroed. */
struct push_reader {
    VEC(struct ref_update) updates;
    const char *problem; /* for PUSH_UNREADABLE */
    size_t size;         /* of the list so far */
    bool wants_report;   /* the client understands a report on each ref */
    bool wants_sideband; /* and expects it wrapped in further packets */

    /* Private to push_reader.c. */
    bool in_certificate;
    bool flushed;
    enum push_progress progress;
    struct arena arena;
    struct z_stream_s *zlib;
    struct buffer input;
};

void push_reader_expect_gzip(struct push_reader *reader);

/* Takes the next bytes of the body, however it is cut. Once it has a result, it keeps to it. */
enum push_progress push_reader_feed(struct push_reader *reader, const char *bytes, size_t length,
                                    bool last);

void push_reader_clear(struct push_reader *reader);
