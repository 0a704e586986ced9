/* A plan as text, for a session's init. */
#pragma once

#include "lib/plan/plan.h"
#include "lib/policy/codec.h"

/* Carries what init and the guard read, and nothing of a caller's. */
void plan_transfer(struct codec *codec, struct plan *plan);

void plan_transfer_ports(struct codec *codec, port_list *ports);
void history_terms_transfer(struct codec *codec, struct history_terms *terms);
