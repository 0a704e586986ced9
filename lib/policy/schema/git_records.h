/* The entries of git.push and credentials.sshKeys. */
#pragma once

#include "lib/host/host_target.h"
#include "lib/policy/schema/keys.h"

extern const struct record_type record_git_push, record_ssh_key;

/* The "HOST" or "[HOST]:PORT" in an entry of `hosts`, as known_hosts has it. */
const char *ssh_destination_host(const char *destination);

/* The same as a host and a port. False if it is neither. */
bool ssh_destination_parse(struct host_target *target, const char *destination);

/* The secret's name or the path: what messages and the audit call the key. */
const char *ssh_key_name(const struct policy_ssh_key *key);
