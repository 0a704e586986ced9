/* What a worker does for each request in the table of dispatch.c. */
#pragma once

#include "policyd/worker.h"

/* The requests. Each gets its message after the version. */
bool command_serve(struct worker *worker, struct message *request, struct error *err);
bool session_serve(struct worker *worker, struct message *request, struct error *err);
bool records_serve(struct worker *worker, struct message *request, struct error *err);
bool opens_serve(struct worker *worker, struct message *request, struct error *err);
bool login_serve(struct worker *worker, struct message *request, struct error *err);
bool login_judge_forwarding(struct worker *worker, struct message *request, struct error *err);

/* Messages within a command. */
bool limits_serve(struct worker *worker, struct message *message, struct error *err);
bool limits_move(struct worker *worker, struct message *message, struct error *err);
