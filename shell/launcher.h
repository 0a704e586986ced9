/* What the launcher and the main program agree on. */
#pragma once

/* Put before each variable. With an empty name, it means nothing to the loader or to libc. */
#define LAUNCHER_PREFIX '='

/* From the folder of the installation, which holds bin/sbxsh. */
#define LAUNCHER_PROGRAMS "libexec/sbxsh"
#define LAUNCHER_MAIN "sbxsh-main"
