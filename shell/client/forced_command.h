/*
 * Finds the command that an ssh login is held to: by an admin's ForceCommand, a key's command= or
 * a certificate's force-command.
 *
 * A login account needs a ForceCommand of ours, without which sshd would serve internal-sftp
 * itself, unconfined. But that overrides all three, and sshd does not pass them on. It only says
 * which keys were used, so this looks those up again where sshd did. Any doubt refuses the login.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/policy/load.h"

#define AUTH_INFO_VARIABLE "SSH_USER_AUTH"

/* Sets `command`, to NULL if the login may run anything. `info` is that variable's value. */
bool forced_command_find(const char **command, struct arena *arena,
                         const struct policy_account *account, const char *info, struct error *err);
