/* For the supervisor, when a session has ended with processes in it. */
#pragma once

#include <time.h>

/*
 * If the guard was killed, nobody has sealed the files that commands had open. This notes that
 * whatever changed them until now was a command, and that whatever comes later is not. So call it
 * as soon as the last process has ended. `all` is the folder of all stores.
 */
void history_mark_cut(const char *all, const char *workspace, time_t session_began);
