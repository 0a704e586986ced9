#include "lib/wire/proxy.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/policy/encoding.h"
#include "lib/wire/parcel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

string_list proxy_wanted_variables(const struct policy *policy, struct arena *arena)
{
    string_list names = {0};

    VEC_EACH (mask, &policy->masked_variables)
        VEC_PUSH(arena, &names, mask->target);
    return names;
}

const char *proxy_mask_name(const struct policy_mask *mask, struct arena *arena)
{
    if (!mask->origin.folder || mask->target[0] == '~')
        return mask->target;
    return path_join(arena, mask->origin.folder, mask->target);
}

static bool send_with_parcel(int socket, struct message *message, const void *bytes, size_t length)
{
    AUTO_CLOSE int parcel = bytes ? parcel_make(bytes, length) : -1;

    message->fd = parcel;
    return (!bytes || parcel >= 0) && message_send(socket, message, 0);
}

static bool send_named(int socket, enum proxy_message type, enum proxy_value kind, const char *name,
                       const void *bytes, size_t length)
{
    struct message message;

    message_start(&message, type);
    message_put_number(&message, kind);
    message_put_text(&message, name);
    return send_with_parcel(socket, &message, bytes, length);
}

bool proxy_send_bare(int socket, enum proxy_message type)
{
    struct message message;

    message_start(&message, type);
    return message_send(socket, &message, 0);
}

bool proxy_send_encoded_policy(int socket, const char *text)
{
    struct message message;

    message_start(&message, PROXY_POLICY);
    return send_with_parcel(socket, &message, text, strlen(text));
}

bool proxy_send_policy(int socket, const struct policy *policy)
{
    struct arena arena = {0};
    bool sent =
        proxy_send_encoded_policy(socket, policy_encode(&arena, policy, POLICY_WITH_PASSWORDS));

    arena_free(&arena);
    return sent;
}

bool proxy_send_value(int socket, enum proxy_value kind, const char *name, const void *bytes,
                      size_t length)
{
    return send_named(socket, PROXY_VALUE, kind, name, bytes, length);
}

bool proxy_send_masked(int socket, enum proxy_value kind, const char *name, const char *text)
{
    return send_named(socket, PROXY_MASKED, kind, name, text, text ? strlen(text) : 0);
}

static bool send_file(int socket, enum proxy_value kind, const struct policy_text *path,
                      struct error *err)
{
    struct arena arena = {0};
    size_t length;

    if (!path->text)
        return true;
    if (path->text[0] != '/')
        return error_set(err, "%s: write \"%s\" as an absolute path, as root is to read it",
                         path->origin.source, path->text);
    char *text = io_read_file(&arena, AT_FDCWD, path->text, PROXY_FILE_LIMIT, &length);
    bool good = text ? proxy_send_value(socket, kind, path->text, text, length)
                     : kind == VALUE_ROOTS && errno == ENOENT;
    if (!good)
        error_format(err, ERROR_FAULT, "cannot pass %s (%s) to the proxy: %m", path->text,
                     path->origin.source);
    if (text)
        explicit_bzero(text, length);
    arena_free(&arena);
    return good;
}

bool proxy_send_trust(int socket, const struct policy *policy, struct error *err)
{
    VEC_EACH (path, &policy->tls.extra_ca_certs)
        if (!send_file(socket, VALUE_ROOTS, path, err))
            return false;
    return send_file(socket, VALUE_CA, &policy->tls.ca_cert, err) &&
           send_file(socket, VALUE_CA_KEY, &policy->tls.ca_key, err);
}
