/* What a command sends to the ssh agent. */
#include "tests/fuzz/fuzz.h"

#include "proxy/ssh/request.h"

/* Only these three types are passed on, and the unconstrained key gets only git's SSHSIG. */
FUZZ(ssh_agent)
{
    static const char git[] = "SSHSIG\0\0\0\3git";
    const uint8_t *bytes = (const uint8_t *)input->bytes;
    enum ssh_request request = ssh_request_classify((struct cursor){bytes, input->left, false});

    REQUIRE(request != SSH_REQUEST_LIST || bytes[0] == AGENT_LIST);
    REQUIRE(request != SSH_REQUEST_BIND ||
            (bytes[0] == AGENT_EXTENSION && !memcmp(bytes + 5, "session-bind@", 13)));
    REQUIRE(request != SSH_REQUEST_LOGIN || bytes[0] == AGENT_SIGN);
    if (request != SSH_REQUEST_GIT_SIGNATURE)
        return;
    size_t key = (size_t)bytes[1] << 24 | (size_t)(bytes[2] << 16 | bytes[3] << 8 | bytes[4]);
    REQUIRE(bytes[0] == AGENT_SIGN && !memcmp(bytes + 5 + key + 4, git, sizeof(git) - 1));
}
