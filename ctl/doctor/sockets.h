/* The host's sockets of services that run what they are told. */
#pragma once

#include "ctl/member.h"

/* Those whose modes let the account in. None is opened. */
string_list sockets_open_to(const struct member *member, struct arena *arena);
