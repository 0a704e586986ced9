/*
 * The calls that change a file's mode, owner, times, extended attributes or chattr's flags.
 * Landlock governs none of them, so none is ever left to the kernel.
 */
#pragma once

#include "shell/guard/file_call.h"

long answer_chmod(struct file_call *call);
long answer_chown(struct file_call *call);
long answer_utime(struct file_call *call);
long answer_utimes(struct file_call *call);
long answer_utimensat(struct file_call *call);
long answer_setxattr(struct file_call *call);
long answer_removexattr(struct file_call *call);
long answer_ioctl(struct file_call *call);
