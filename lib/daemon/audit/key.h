/* Names the key with which someone logged in, from what sshd tells PAM after it has checked it. */
#pragma once

#include "lib/base/arena.h"

struct login_proof {
    const char *method;
    const char *key; /* a certificate's id, or the fingerprint as ssh-keygen -l prints it, or "" */
};

/* `methods` is SSH_AUTH_INFO_0: a line for each method that succeeded. The first key counts. */
struct login_proof audit_read_methods(struct arena *arena, const char *methods);
