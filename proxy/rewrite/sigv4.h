/* AWS Signature Version 4, as a pure calculation. */
#pragma once

#include "proxy/http/message.h"

struct sigv4_request {
    const char *method;
    const char *target;  /* the path and query, as sent */
    bool normalise;      /* false for S3, which signs the path as it is */
    http_fields headers; /* those to sign, in any order */
    const char *payload_hash;
    const char *time; /* "20150830T123600Z" */
    const char *day;  /* these three are the scope */
    const char *region;
    const char *service;
};

/* SHA-256, in hexadecimal. */
const char *sigv4_hash(struct arena *arena, const char *bytes, size_t length);

/* As in "host;x-amz-date". */
const char *sigv4_signed_headers(struct arena *arena, const struct sigv4_request *request);

const char *sigv4_canonical_request(struct arena *arena, const struct sigv4_request *request);
const char *sigv4_signature(struct arena *arena, const struct sigv4_request *request,
                            const char *secret_key);
