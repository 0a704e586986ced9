/* Opening for writing, creating by open, and truncating. */
#pragma once

#include "shell/guard/file_call.h"

long answer_open(struct file_call *call);
long answer_openat2(struct file_call *call);
long answer_truncate(struct file_call *call);
