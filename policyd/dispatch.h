/*
 * A worker is a fork of the daemon, and stays root. It checks who calls, reads one request, finds
 * its handler in the table, and exits when that returns.
 */
#pragma once

#include "policyd/worker.h"

_Noreturn void dispatch_run(struct worker *worker);
