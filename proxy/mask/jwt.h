/* Stand-ins for JSON Web Tokens that still decode as such. */
#pragma once

#include "proxy/mask/maker.h"

/* Finds what may be a token, as group 1. */
#define JWT_PATTERN "(eyJ[A-Za-z0-9_-]++\\.[A-Za-z0-9_-]++\\.[A-Za-z0-9_-]*+)"

/*
 * Returns the stand-in, or NULL if `token` is no JWT. With `claims`, the header and all other
 * claims stay, and each of these is a secret of its own.
 */
const char *jwt_mask(struct maker *maker, const char *token, const string_list *claims);
