/* The state of one rewrite, which the files of this folder share. */
#pragma once

#include "proxy/rewrite/frames.h"
#include "proxy/rewrite/leak_check.h"
#include "proxy/rewrite/range.h"
#include "proxy/rewrite/requests.h"
#include "proxy/rewrite/rewrite.h"
#include "proxy/upstream/upstream.h"

struct rewrite {
    struct arena arena;
    struct proxy *proxy;
    struct host_target target;
    bool secure;
    VEC(const struct secret *) audited;

    struct http_message request;
    const char *plain_path; /* without its query; NULL if it is ambiguous */
    bool exclusive;         /* the host takes no credential but ours */
    bool injecting;
    struct aws_signing *signing; /* NULL unless it is signed again */
    struct push *push;           /* NULL unless git.push judges its body */
    struct swap body;
    struct frames body_frames;
    bool holding;
    struct buffer held;
    size_t charged; /* to the rewriter, as a body that was held stays in memory until it is taken */
    http_fields request_trailers;

    /*
     * The account chooses its own secrets, and one that overlapped root's would hide that from the
     * search. So root's go first, and `own_echoes` sees the result. A command has a say in a Basic
     * login and an AWS signature, and could overlap either kind with those, so `sent_echoes` comes
     * last.
     */
    struct swap echoes;
    struct swap own_echoes;
    struct swap sent_echoes;
    bool watching; /* the origin may know a secret */
    bool ranged;   /* the origin is sent a Range */
    bool widened;  /* and that has a margin */
    struct range range;
    bool cutting;
    struct frames frames;
    struct compressed *compressed;
    struct leak_check leak_check;
    struct arena response_arena;
    struct http_message response;
    http_fields response_trailers;
};

enum body_kind {
    BODY_TEXT,
    BODY_GRPC,
    BODY_AWS_EVENTS,
    BODY_BINARY, /* it states lengths of its own */
};

enum body_kind exchange_body_kind(const struct http_message *message);

/* The value of Host that the origin is sent. */
const char *exchange_host(struct rewrite *rewrite);

/* The entry that makes the host exclusive, or NULL. It lasts until the next event. */
const struct request_entry *exchange_exclusive_entry(const struct rewrite *rewrite);

/* The corporate proxy that may be reading this exchange, or NULL. */
const struct parent *exchange_parent(const struct rewrite *rewrite);

/* Replaces all headers of that name, or removes them for NULL. The list must be the rewrite's. */
void exchange_set_header(http_fields *headers, struct arena *arena, const char *name,
                         const char *value);

/* Counts bytes that stay in memory until exchange_discharge. Refuses if all together are too many.
 */
bool exchange_charge(struct rewrite *rewrite, size_t length, struct failure *failure);

/* For when the origin has answered, or the exchange is over. */
void exchange_discharge(struct rewrite *rewrite);

/* Audits it, once an exchange. */
void exchange_use(struct rewrite *rewrite, const struct secret *secret);

/* Has the pair, which must be of a secret, swapped wherever the response holds it. */
void exchange_expect_echo(struct rewrite *rewrite, struct swap_pair pair);

/* Has a Basic login's `sent` turned into `shown`, once its secrets have been swapped. */
void exchange_expect_login(struct rewrite *rewrite, const char *sent, const char *shown);

/* Refuses the request, and says so on stderr and in the audit. Returns false. */
bool exchange_refuse(struct rewrite *rewrite, struct failure *failure, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
