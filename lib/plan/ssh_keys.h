/* credentials.sshKeys: the agent's socket inside, and the keys for the proxy. Private to lib/plan.
 */
#pragma once

#include "lib/plan/builder.h"
#include "lib/plan/masker.h"

/* Before grants_settle: a folder for the socket, and known_hosts for ssh inside. */
void ssh_keys_grant(struct builder *builder);

/* After it: adds the caller's keys to `real`, and hides their files. */
void ssh_keys_gather(struct builder *builder, mask_values *real);

/* Leads ssh and git to the agent. */
void ssh_keys_set_variables(struct builder *builder);
