/* Names the key with which someone logged in, from what sshd tells PAM after it has checked it. */
#pragma once

#include "lib/daemon/audit.h"

/*
 * `methods` is SSH_AUTH_INFO_0: a line for each method that succeeded. Adds `method` and, for the
 * first key, `key`: a certificate's id, or else the fingerprint as ssh-keygen -l prints it.
 */
void login_key_record(struct record *record, struct arena *arena, const char *methods);
