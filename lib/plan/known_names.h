/* The built-in secrets, for code that has no plan. Returns NULL past its last name. */
#pragma once

#include <stddef.h>

/* Below the home. It may have wildcards, or be empty. */
const char *credentials_file_name(size_t index);
