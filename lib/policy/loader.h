/* What the parts of policy_load share. Private to lib/policy. */
#pragma once

#include "lib/policy/load.h"
#include "lib/policy/schema/layer.h"

struct loader {
    const struct policy_sources *sources;
    struct arena *arena;
    struct error *err;
    layer_list layers;
    string_list files;
    policy_documents from_disk; /* those of the files that this process has read itself */
    string_list searched;       /* the files and folders in which it has looked for any */
};

/* Reads text into a layer that starts as `layer`. */
bool loader_add_document(struct loader *loader, struct layer layer, struct document document);

/* Reads a file into a layer that starts as `layer`. Its name gives its syntax. */
bool loader_add_file(struct loader *loader, struct layer layer, const char *path);

/* Reads one of `documents`, among which it finds the files that it includes. */
bool loader_add_managed(struct loader *loader, policy_documents *documents,
                        const struct policy_document *managed);

/* own_files.c: whether it is one of the user's files; if so, `layer` is ready to read it into. */
bool loader_is_users_file(struct loader *loader, const char *path, struct layer *layer);

/* own_files.c: the user's files, and those of the projects around, given the policy so far. */
bool loader_add_user(struct loader *loader);
bool loader_add_projects(struct loader *loader, const struct policy *above);
