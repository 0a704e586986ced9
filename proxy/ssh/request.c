#include "proxy/ssh/request.h"

#include <string.h>

static bool holds(struct cursor bytes, const char *text)
{
    return !bytes.overrun && bytes.left == strlen(text) && !memcmp(bytes.at, text, bytes.left);
}

/*
 * What a login signs starts with the length of a session's id. Read as such a length, "SSHSIG"
 * is over a gigabyte, so no signature that starts with it can log in. See PROTOCOL.sshsig.
 */
static enum ssh_request classify_data(struct cursor data)
{
    if (!holds(cursor_take(&data, strlen("SSHSIG")), "SSHSIG"))
        return SSH_REQUEST_LOGIN;
    return holds(cursor_vector(&data, 4), "git") ? SSH_REQUEST_GIT_SIGNATURE
                                                 : SSH_REQUEST_FILE_SIGNATURE;
}

enum ssh_request ssh_request_classify(struct cursor message)
{
    uint64_t type = cursor_number(&message, 1);

    if (type == AGENT_LIST)
        return SSH_REQUEST_LIST;
    if (type == AGENT_EXTENSION)
        return holds(cursor_vector(&message, 4), "session-bind@openssh.com")
                   ? SSH_REQUEST_BIND
                   : SSH_REQUEST_UNSUPPORTED;
    if (type != AGENT_SIGN)
        return message.overrun ? SSH_REQUEST_UNSUPPORTED : SSH_REQUEST_CHANGE;
    cursor_vector(&message, 4); /* the public key */
    struct cursor data = cursor_vector(&message, 4);
    cursor_number(&message, 4); /* flags */
    return message.overrun || message.left ? SSH_REQUEST_UNSUPPORTED : classify_data(data);
}
