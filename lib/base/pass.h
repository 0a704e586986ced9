/* How the sandbox's seccomp filter tells our own processes from commands. */
#pragma once

#include <stdint.h>

/*
 * A random number that lasts through fork and is lost at exec. A sendmsg, openat2 or
 * landlock_restrict_self that has it as its unused sixth argument is not handed to the guard.
 */
uint64_t pass_value(void);
