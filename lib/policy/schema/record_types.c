#include "lib/policy/schema/record_types.h"

#include <string.h>

#define FIELD(key, kind, type, member) \
    .name = (key), .shape = (kind), .stored = true, .field = offsetof(struct type, member)
#define MASK(key, kind, member) FIELD(key, kind, policy_mask, member)
#define VARIABLE(key, member) FIELD(key, SHAPE_TEXT, policy_aws_pair, member), .form = FORM_VARIABLE

#define MASK_FIELDS                                                                                \
    {.name = "mode", .shape = SHAPE_ANY, .text = "mask"}, {MASK("extract", SHAPE_TEXT, extract)},  \
        {MASK("decode", SHAPE_TEXT, decode), .form = FORM_CHOICE, .choices = "\"jwt\""},           \
        {MASK("maskClaims", SHAPE_LIST, claims), .filled = true},                                  \
        {MASK("maskDuplicates", SHAPE_SWITCH, duplicates)},                                        \
        {MASK("onExtractNoMatch", SHAPE_ENUM, on_no_match), .form = FORM_CHOICE, .most = 2,        \
         .choices = "\"deny\", \"warn\" or \"error\""},                                            \
        {MASK("injectHosts", SHAPE_LIST, inject_hosts), .form = FORM_INJECT_HOST, .filled = true}, \
        {MASK("headers", SHAPE_LIST, headers), .form = FORM_HEADER, .filled = true},               \
        {MASK("body", SHAPE_SWITCH, body)}, {MASK("exclusive", SHAPE_SWITCH, exclusive)},          \
        {MASK("secret", SHAPE_TEXT, secret), .form = FORM_VARIABLE},                               \
        {MASK("command", SHAPE_LIST, command), .filled = true},                                    \
        {MASK("refresh", SHAPE_NUMBER, refresh), .form = FORM_SECONDS, .least = 1,                 \
         .most = 365L * 86400},                                                                    \
    {                                                                                              \
        MASK("(headers only)", SHAPE_SWITCH, headers_only), .label = "headersOnly"                 \
    }

static bool check_mask(const struct policy_mask *mask, struct error *err)
{
    if (mask->secret && mask->command.count)
        return error_set(err, "an entry takes secret or command, not both");
    if (mask->refresh && !mask->command.count)
        return error_set(err, "refresh needs a command");
    if (mask->command.count && mask->command.items[0][0] != '/')
        return error_set(err, "command must start with a program's absolute path");
    if (mask->command.count && !mask->inject_hosts.count)
        return error_set(err, "command needs injectHosts");
    if (mask->extract && !strchr(mask->extract, '('))
        return error_set(err, "extract needs a group in ( ) around the secret");
    if (mask->exclusive && !mask->inject_hosts.count)
        return error_set(err, "exclusive needs injectHosts");
    return !mask->claims.count || mask->decode ||
           error_set(err, "maskClaims needs decode = \"jwt\"");
}

static bool check_file_mask(const void *record, struct error *err)
{
    const struct policy_mask *mask = record;

    if ((mask->secret || mask->command.count) &&
        (!strchr("/~", mask->target[0]) || strpbrk(mask->target, "*?[")))
        return error_set(err, "with secret or command, a path must start with / or ~/ and have no "
                              "wildcards");
    return check_mask(mask, err);
}

static bool check_variable_mask(const void *record, struct error *err)
{
    const struct policy_mask *mask = record;

    if (mask->extract && mask->decode)
        return error_set(err, "a variable takes extract or decode, not both");
    return check_mask(mask, err);
}

static const struct key file_mask_fields[] = {
    {MASK("path", SHAPE_TEXT, target), .form = FORM_PATH, .required = true}, MASK_FIELDS, {0}};
static const struct key variable_mask_fields[] = {
    {MASK("name", SHAPE_TEXT, target), .form = FORM_VARIABLE, .required = true}, MASK_FIELDS, {0}};
static const struct key aws_pair_fields[] = {
    {VARIABLE("accessKeyIdVar", access_key_id), .required = true},
    {VARIABLE("secretAccessKeyVar", secret_access_key), .required = true},
    {VARIABLE("sessionTokenVar", session_token)},
    {0},
};
static const struct key requests_fields[] = {
    {FIELD("host", SHAPE_TEXT, policy_requests, host), .form = FORM_HOST, .required = true},
    {FIELD("allow", SHAPE_LIST, policy_requests, allow), .form = FORM_REQUEST,
     .presence = offsetof(struct policy_requests, has_allow)},
    {FIELD("deny", SHAPE_LIST, policy_requests, deny), .form = FORM_REQUEST},
    {FIELD("(unless)", SHAPE_LIST, policy_requests, unless), .label = "unless"},
    {FIELD("(body writes)", SHAPE_SWITCH, policy_requests, body_writes), .label = "bodyWrites"},
    {FIELD("(exclusive to)", SHAPE_TEXT, policy_requests, exclusive_to), .label = "exclusiveTo"},
    {FIELD("(key headers)", SHAPE_LIST, policy_requests, key_headers), .form = FORM_HEADER,
     .label = "keyHeaders"},
    {0},
};
static const struct key reason_fields[] = {
    {FIELD("host", SHAPE_TEXT, policy_reason, host), .form = FORM_HOST, .required = true},
    {FIELD("reason", SHAPE_TEXT, policy_reason, text), .required = true},
    {0},
};
static const struct key silence_fields[] = {
    {FIELD("command", SHAPE_TEXT, policy_silence, command), .required = true},
    {FIELD("notes", SHAPE_LIST, policy_silence, notes), .required = true},
    {0},
};

const struct record_type record_file_mask = {sizeof(struct policy_mask), file_mask_fields,
                                             check_file_mask};
const struct record_type record_variable_mask = {sizeof(struct policy_mask), variable_mask_fields,
                                                 check_variable_mask};
const struct record_type record_aws_pair = {sizeof(struct policy_aws_pair), aws_pair_fields, NULL};
const struct record_type record_requests = {sizeof(struct policy_requests), requests_fields, NULL};
const struct record_type record_reason = {sizeof(struct policy_reason), reason_fields, NULL};
const struct record_type record_silence = {sizeof(struct policy_silence), silence_fields, NULL};
