/* Answers sbxctl's history, diff and undo inside the sandbox; see lib/history/request.h. */
#pragma once

#include "shell/guard/file_call.h"

long answer_history(struct file_call *call);
