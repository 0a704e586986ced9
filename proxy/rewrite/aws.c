#include "proxy/rewrite/aws.h"

#include "lib/base/text.h"
#include "proxy/rewrite/forms.h"
#include "proxy/rewrite/rewriter.h"
#include "proxy/rewrite/sigv4.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

static const char algorithm[] = "AWS4-HMAC-SHA256";
static const char hash_header[] = "X-Amz-Content-Sha256";
static const char token_header[] = "X-Amz-Security-Token";

static const char *const s3_services[] = {"s3", "s3express", "s3-object-lambda", "s3-outposts"};

struct aws_signing {
    const struct aws_pair *pair;
    struct sigv4_request request; /* its payload_hash is NULL unless the client declared one */
    string_list signed_names;
    const char *client_signature;
};

/* The pair whose key id follows `label` in the text, if that may go to this origin. */
static const struct aws_pair *find_pair(struct rewrite *rewrite, const char *text,
                                        const char *label)
{
    const char *found = strstr(text, label);

    VEC_EACH (pair, &rewrite->proxy->rewriter->aws)
        if (found && pair->key_id &&
            !host_rules_only_let_through(&rewrite->proxy->rules, &rewrite->target) &&
            text_starts_with(found + strlen(label), pair->key_id->placeholder) &&
            secret_goes_to(pair->key_id, &rewrite->target, rewrite->secure))
            return pair;
    return NULL;
}

static bool pass_or_refuse(struct rewrite *rewrite, const struct policy_text *choice,
                           const char *key, const char *form, struct failure *failure)
{
    rewrite->injecting = false;
    return (choice->text && !strcmp(choice->text, "passthrough")) ||
           exchange_refuse(rewrite, failure,
                           "%s can't be signed again with the real AWS key; credentials.sigv4.%s = "
                           "\"passthrough\" sends it on with its placeholders",
                           form, key);
}

/* "ALGORITHM Credential=ID/DAY/REGION/SERVICE/aws4_request, SignedHeaders=A;B, Signature=HEX" */
static bool parse_authorization(struct aws_signing *signing, struct arena *arena, const char *value)
{
    static const char *const labels[] = {"Credential=", "SignedHeaders=", "Signature="};
    char *parts[COUNT_OF(labels)] = {0};
    char *rest = arena_strdup(arena, value);
    char *part = strtok_r(rest, " ", &rest);

    if (!part || strcmp(part, algorithm) != 0)
        return false;
    while ((part = strtok_r(rest, ", ", &rest))) {
        size_t i = 0;
        while (i < COUNT_OF(labels) && !text_starts_with(part, labels[i]))
            i++;
        if (i == COUNT_OF(labels) || parts[i])
            return false;
        parts[i] = part + strlen(labels[i]);
    }
    if (!parts[0] || !parts[1] || !parts[2] ||
        strcmp(strsep(&parts[0], "/"), signing->pair->key_id->placeholder) != 0)
        return false;
    signing->request.day = strsep(&parts[0], "/");
    signing->request.region = strsep(&parts[0], "/");
    signing->request.service = strsep(&parts[0], "/");
    while ((part = strtok_r(parts[1], ";", &parts[1])))
        VEC_PUSH(arena, &signing->signed_names, part);
    signing->client_signature = parts[2];
    return parts[0] && !strcmp(parts[0], "aws4_request");
}

static bool begin_signing(struct rewrite *rewrite, const struct aws_pair *pair,
                          const char *authorization, struct failure *failure)
{
    const struct http_message *request = &rewrite->request;
    const struct secret *others[] = {pair->key, pair->token};
    struct aws_signing *signing = arena_alloc(&rewrite->arena, sizeof(*signing));

    signing->pair = pair;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (others[i] && !secret_goes_to(others[i], &rewrite->target, rewrite->secure))
            return exchange_refuse(rewrite, failure,
                                   "this host is in the injectHosts of %s but not "
                                   "of %s (%s), and an AWS signature takes both",
                                   pair->key_id->name, others[i]->name, others[i]->source);
    if (http_message_find(request, "Authorization", NULL) != 1 ||
        !parse_authorization(signing, &rewrite->arena, authorization))
        return exchange_refuse(rewrite, failure, "its AWS Authorization header is malformed");
    if (http_message_find(request, "X-Amz-Date", &signing->request.time) != 1)
        return exchange_refuse(rewrite, failure, "an AWS signature takes one X-Amz-Date header");
    VEC_EACH (name, &signing->signed_names)
        if (strcasecmp(*name, "host") != 0 && !http_message_find(request, *name, NULL) &&
            !(request->has_length && !strcasecmp(*name, "content-length")))
            return exchange_refuse(rewrite, failure,
                                   "its AWS signature covers the header %s, which "
                                   "is missing",
                                   *name);
    http_message_find(request, hash_header, &signing->request.payload_hash);
    signing->request.normalise = true;
    for (size_t i = 0; i < COUNT_OF(s3_services); i++)
        signing->request.normalise &= strcmp(signing->request.service, s3_services[i]) != 0;
    rewrite->signing = signing;
    return true;
}

bool aws_inspect(struct rewrite *rewrite, struct failure *failure)
{
    const struct policy *policy = &rewrite->proxy->policy;
    const struct http_message *request = &rewrite->request;
    const char *authorization = "";
    const char *hash = "";

    if (find_pair(rewrite, request->target, "X-Amz-Credential=") ||
        find_pair(rewrite, request->target, "AWSAccessKeyId="))
        return pass_or_refuse(rewrite, &policy->sigv4.presigned, "presigned", "a presigned URL",
                              failure);
    http_message_find(request, "Authorization", &authorization);
    http_message_find(request, hash_header, &hash);
    const struct aws_pair *pair = find_pair(rewrite, authorization, "Credential=");
    if (!pair)
        return true;
    if (text_starts_with(authorization, "AWS4-ECDSA-"))
        return pass_or_refuse(rewrite, &policy->sigv4.sigv4a, "sigv4a", "a SigV4A request",
                              failure);
    if (text_starts_with(hash, "STREAMING-") && !text_starts_with(hash, "STREAMING-UNSIGNED-"))
        return pass_or_refuse(rewrite, &policy->sigv4.streaming, "streaming",
                              "an upload in signed chunks", failure);
    return begin_signing(rewrite, pair, authorization, failure);
}

bool aws_needs_body(const struct aws_signing *signing)
{
    return !signing->request.payload_hash;
}

const struct secret *aws_signing_key(const struct aws_signing *signing)
{
    return signing->pair->key;
}

/* A value that could not stand in a header makes a signature that AWS turns down. */
static const char *header_value(struct rewrite *rewrite, const struct secret *secret)
{
    const char *value = forms_trim(&rewrite->arena, secret->value);

    for (const char *at = value; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f)
            return secret->placeholder;
    exchange_use(rewrite, secret);
    return value;
}

static bool is_signed(const struct aws_signing *signing, const char *name)
{
    VEC_EACH (listed, &signing->signed_names)
        if (!strcasecmp(*listed, name))
            return true;
    return !strcasecmp(name, "X-Amz-Date") ||
           (signing->pair->token && !strcasecmp(name, token_header));
}

/* Host is always among them, so that a signature is of no use elsewhere. */
static http_fields signed_headers(struct rewrite *rewrite)
{
    const struct http_message *request = &rewrite->request;
    struct arena *arena = &rewrite->arena;
    http_fields headers = {0};

    VEC_EACH (header, &request->headers)
        if (is_signed(rewrite->signing, header->name))
            VEC_PUSH(arena, &headers, *header);
    exchange_set_header(&headers, arena, "Authorization", NULL);
    exchange_set_header(&headers, arena, "Host", exchange_host(rewrite));
    exchange_set_header(&headers, arena, "Content-Length",
                        request->has_length && is_signed(rewrite->signing, "Content-Length")
                            ? arena_printf(arena, "%" PRIu64, request->length)
                            : NULL);
    /* Whether these reach the origin depends on the version of HTTP. */
    exchange_set_header(&headers, arena, "Connection", NULL);
    exchange_set_header(&headers, arena, "Expect", NULL);
    exchange_set_header(&headers, arena, "Transfer-Encoding", NULL);
    return headers;
}

void aws_sign(struct rewrite *rewrite)
{
    const struct aws_pair *pair = rewrite->signing->pair;
    struct sigv4_request *signed_part = &rewrite->signing->request;
    struct http_message *request = &rewrite->request;
    struct arena *arena = &rewrite->arena;

    if (pair->token)
        exchange_set_header(&request->headers, arena, token_header,
                            header_value(rewrite, pair->token));
    if (!signed_part->payload_hash)
        signed_part->payload_hash = sigv4_hash(arena, rewrite->held.bytes, rewrite->held.length);
    signed_part->method = request->method;
    signed_part->target = request->target;
    signed_part->headers = signed_headers(rewrite);
    const char *signature =
        sigv4_signature(arena, signed_part, forms_trim(arena, pair->key->value));
    exchange_use(rewrite, pair->key);
    swap_add(&rewrite->sent_echoes, arena,
             swap_pair_of(signature, rewrite->signing->client_signature, pair->key));
    exchange_set_header(
        &request->headers, arena, "Authorization",
        arena_printf(
            arena, "%s Credential=%s/%s/%s/%s/aws4_request, SignedHeaders=%s, Signature=%s",
            algorithm, header_value(rewrite, pair->key_id), signed_part->day, signed_part->region,
            signed_part->service, sigv4_signed_headers(arena, signed_part), signature));
}
