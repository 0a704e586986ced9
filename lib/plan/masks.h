/* What masks.c, masks_files.c, masks_logins.c and trust.c share. Private to lib/plan. */
#pragma once

#include "lib/plan/builder.h"
#include "lib/plan/masker.h"

#include <string.h>

#define TRUST_BUNDLE "/dev/.sbxsh/ca-bundle.pem"
#define TRUST_JAVA_STORE "/dev/.sbxsh/cacerts"

struct masked_file {
    const struct policy_mask *mask;
    const char *path;
    const char *reason;
    struct resolved found;
    const char *real; /* its content */
};

struct git_login {
    const char *url;      /* "https://HOST[:PORT][/PATH]" */
    const char *user;     /* NULL where the secret is the user name */
    const char *password; /* only then: what goes with it */
};

struct masking {
    mask_values real;
    mask_values masked;
    struct plan denials; /* its steps tell what policy hides, which no mask may show */
    VEC(struct masked_file) files;
    VEC(struct git_login) logins;
    size_t before_logins; /* how many of `real` there were then */
    bool intercepts;      /* the proxy has an authority */
};

/* Adds a copy of a value for the proxy, since whoever passes it on may wipe it. */
static inline void masks_give(struct builder *builder, enum proxy_value kind, const char *name,
                              const char *bytes, size_t length)
{
    VEC_PUSH(builder->arena, &builder->masking->real,
             (struct mask_value){kind, name, arena_strndup(builder->arena, bytes, length), length});
}

/* What the proxy made of it, or NULL. */
static inline const char *masks_answer(const struct builder *builder, enum proxy_value kind,
                                       const char *name)
{
    VEC_EACH (answer, &builder->masking->masked)
        if (answer->kind == kind && !strcmp(answer->name, name))
            return answer->bytes;
    return NULL;
}

/* Each part gathers its values before the proxy is asked, and acts on the answers after. */

/* Also sets `denials`, which masks_take_file needs. */
void masks_gather_files(struct builder *builder);
void masks_hide_files(struct builder *builder);
/* The content of a file of credentials, which is then hidden; NULL if it is absent or denied. */
const char *masks_take_file(struct builder *builder, const char *path, const char *reason);

void masks_gather_commands(struct builder *builder);

/* May leave a question open, and then starts afresh when it is called again. */
void masks_gather_logins(struct builder *builder);
void masks_set_logins(struct builder *builder);

void trust_gather(struct builder *builder);
void trust_add_files(struct builder *builder);
void trust_set_variables(struct builder *builder);
