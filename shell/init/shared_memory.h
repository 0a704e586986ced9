/* Memory that outlasts a session's processes, and stays charged to its account. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Counts System V segments, and what /dev/shm has on `device`. For init, while no command runs. */
bool shared_memory_is_heavy(dev_t device);
