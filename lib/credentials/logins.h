/* Reads the forms in which git and gh keep their logins. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

struct login {
    const char *host;     /* in lower case, with its port unless that is 443 */
    const char *path;     /* "" or "/..."; as written, without a final slash */
    const char *user;     /* "" for none */
    const char *password; /* the same */
};

/* Where auth.gh sends gh's token, on the port of HTTPS. */
extern const char *const login_gh_hosts[3];

/* Reads an https URL, as a line of git's credential store is one. */
bool login_from_url(struct login *login, struct arena *arena, const char *url);

/* The same, but an ssh remote stands for its host's HTTPS. User and password are left out. */
bool login_from_remote(struct login *login, struct arena *arena, const char *remote);

/* The value of the first line "KEY=VALUE" in what `git credential` printed; "" if there is none. */
const char *login_field(struct arena *arena, const char *output, const char *key);

/* The active account's token for github.com in gh's hosts.yml, or NULL. */
const char *login_gh_token(struct arena *arena, const char *yaml);
