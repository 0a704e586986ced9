/*
 * What enroll, the PAM module and sbxsh agree on for network.sshForwarding.
 *
 * sshd asks nobody before it forwards, and it may never call PAM. So a drop-in that lets it forward
 * also has it chroot to FORWARDING_GATE, and sshd ends a login where that fails. The path leads
 * nowhere until the module, having moved sshd into a sandbox's network, opens "/" under that
 * number.
 */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

#define SSHD_CONFIG "/etc/ssh/sshd_config"
#define SSHD_DROP_INS SSHD_CONFIG ".d"

#define SSHD_DROP_IN_START "00-sbxsh" /* of the name of each of ours */

#define FORWARDING_GATE "/proc/self/fd/200"

/* With it, sbxsh sends FORWARDING_NETWORK on its input, and keeps the session until that ends. */
#define FORWARDING_FLAG "--hold-network"

enum {
    FORWARDING_GATE_FD = 200, /* far above those that sshd has before a login begins */
    FORWARDING_NETWORK = 1,   /* a message; number: 0; the session's network namespace */
};

/* The path of an account's drop-in. */
const char *sshd_drop_in(struct arena *arena, const char *name);

/* An enrolled group's sorts after its members' own, which therefore win. */
const char *sshd_group_drop_in(struct arena *arena, const char *name);

/* Whether an account's has sshd wait for the gate. */
bool forwarding_is_set_up(struct arena *arena, const char *name);
