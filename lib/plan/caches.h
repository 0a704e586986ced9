/* The folders in which tools keep caches and stores. Private to lib/plan. */
#pragma once

#include "lib/plan/builder.h"

/* Sets `layers`, and grants the real caches that policy asks for. */
void caches_grant(struct builder *builder);

/* Once the grants are settled and the start-up files read: gives each cache a layer. */
void caches_add_layers(struct builder *builder);

void caches_set_variables(struct builder *builder);

/* A hash of the project's path, and for people, its name. */
const char *caches_project_name(struct builder *builder);
