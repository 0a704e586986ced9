/* The calls that add a name to a folder, take one away or move one. */
#pragma once

#include "shell/guard/file_call.h"

long answer_mkdir(struct file_call *call);
long answer_mknod(struct file_call *call);
long answer_symlink(struct file_call *call);
long answer_link(struct file_call *call);
long answer_unlink(struct file_call *call);
long answer_rename(struct file_call *call);

/* With our copy of the socket as call->source.place.file. */
long answer_bind(struct file_call *call);
