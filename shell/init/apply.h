/* Puts the sandbox's current plan into effect, part by part, be it the first or a later one. */
#pragma once

#include "shell/init/sandbox.h"

void apply_note(struct sandbox *sandbox, const char *text);

/* For what stays true from one update to the next. */
void apply_note_once(struct sandbox *sandbox, const char *text);

bool apply_guards_rules(struct sandbox *sandbox, struct error *err);

/* In a running session, a program may have taken the port. That must not cost it the session. */
bool apply_ports(struct sandbox *sandbox, bool busy, struct error *err);

/* With no guard, the names that the host has now get mounts. */
bool apply_mounts(struct sandbox *sandbox, unsigned flags, struct error *err);

/* After the mounts have changed: has opens held, and notes what falls short. */
void apply_aftermath(struct sandbox *sandbox);

/* Those two, after taking in the host's new mounts where that is safe. */
bool apply_view(struct sandbox *sandbox, unsigned flags, struct error *err);
