/* Requests that were signed with the placeholders of an AWS key, and must be signed again. */
#pragma once

#include "proxy/rewrite/exchange.h"

struct aws_pair {
    const struct secret *key_id;
    const struct secret *key;
    const struct secret *token; /* or NULL */
};

typedef VEC(struct aws_pair) aws_pairs;

/* Warns of those that are masked in part, and so can't work. */
void aws_find_pairs(aws_pairs *pairs, struct proxy *proxy);

/* Whether it is a secret access key, which no request has a reason to carry. */
bool aws_only_signs(const aws_pairs *pairs, const struct secret *secret);

/*
 * Reads the client's request. Sets rewrite->signing if it is to be signed again, and clears
 * rewrite->injecting if it is to pass with its placeholders.
 */
bool aws_inspect(struct rewrite *rewrite, struct failure *failure);

/* Whether the signature takes the hash of a body that the client has not hashed in a header. */
bool aws_needs_body(const struct aws_signing *signing);

/* The secret access key that it is to be signed with. */
const struct secret *aws_signing_key(const struct aws_signing *signing);

/* The last change to the request. The body is rewrite->held. */
void aws_sign(struct rewrite *rewrite);
