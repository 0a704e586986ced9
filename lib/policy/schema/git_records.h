/* The entries of git.push and credentials.sshKeys. */
#pragma once

#include "lib/policy/schema/keys.h"

enum {
    SSH_KEY_LIMIT = 16 /* each has an ssh-agent of its own */
};

extern const struct record_type record_git_push, record_ssh_key;

/* The "HOST" or "[HOST]:PORT" in an entry of `hosts`, as known_hosts has it. */
const char *ssh_destination_host(const char *destination);

/* The secret's name or the path: what messages and the audit call the key. */
const char *ssh_key_name(const struct policy_ssh_key *key);
