/* What the policy and the secrets mean for requests, worked out once for each generation. */
#pragma once

#include "proxy/proxy.h"
#include "proxy/rewrite/aws.h"
#include "proxy/rewrite/requests.h"
#include "proxy/rewrite/swap.h"

struct rewriter {
    request_entries requests;
    aws_pairs aws;
    swap_pairs echoes; /* from every form of every secret to its placeholder */
    size_t held;       /* bytes of request bodies that wait for their end */
};

/* Sets proxy->rewriter, from the current policy and secrets. */
bool rewriter_start(struct proxy *proxy, struct error *err);
