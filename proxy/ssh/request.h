/* What a command's message to the ssh agent asks for; see draft-ietf-sshm-ssh-agent. */
#pragma once

#include "lib/base/cursor.h"

enum agent_message {
    AGENT_FAILURE = 5,
    AGENT_SUCCESS = 6,
    AGENT_LIST = 11,
    AGENT_IDENTITIES = 12,
    AGENT_SIGN = 13,
    AGENT_SIGNATURE = 14,
    AGENT_EXTENSION = 27,
};

enum ssh_request {
    SSH_REQUEST_LIST,
    SSH_REQUEST_BIND,           /* ssh shows the host key of the server that it talks to */
    SSH_REQUEST_LOGIN,          /* any signature but the next two; ssh-agent judges it */
    SSH_REQUEST_GIT_SIGNATURE,  /* as from ssh-keygen -Y sign -n git */
    SSH_REQUEST_FILE_SIGNATURE, /* the same for another namespace */
    SSH_REQUEST_UNSUPPORTED,    /* an extension, or a malformed message */
    SSH_REQUEST_CHANGE,         /* all else: adding, removing, locking */
};

/* `message` starts with its type, after the length. */
enum ssh_request ssh_request_classify(struct cursor message);
