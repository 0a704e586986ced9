/* Whether this kernel, and whatever it runs in, can hold a sandbox. */
#pragma once

#include "ctl/doctor/report.h"

#include <stdbool.h>

/* The steps of making namespaces as sbxsh does, in order. */
enum probe_step {
    PROBE_START,
    PROBE_CREATE,
    PROBE_USE, /* the id maps, and a first mount */
    PROBE_PROC,
    PROBE_DONE,
};

struct probe {
    enum probe_step reached; /* as an unprivileged user */
    int cause;               /* the errno there */
    bool lacks_nat; /* the namespaces were made, but connections cannot be redirected in them */
};

struct kernel_facts {
    const char *release;
    struct probe probe;
    const char *zero_limit;     /* a sysctl user.max_*_namespaces that is 0, or NULL */
    bool userns_clone_off;      /* Debian's sysctl */
    bool apparmor_restricts;    /* Ubuntu's */
    bool sbxsh_exempt;          /* sbxsh is known to get the namespaces that the probe did not */
    bool sbxsh_ran;             /* it has just confined a command, of any user */
    const char *sbxsh;          /* its path */
    long landlock_abi;          /* or minus the errno */
    const char *guard_obstacle; /* see lib/base/guard_support.h */
    bool seccomp_filters;
    bool filtered; /* a seccomp filter binds this process already */
    bool container;
    const char *proc_cover; /* a mount that covers part of /proc, or NULL */
    bool wsl_folder;        /* shows WSL 2 under a kernel of the user's own */
    bool wsl_interop;
};

/* `ran_unprivileged`: sbxsh has just confined a command of a user other than root. */
struct kernel_facts kernel_gather(struct arena *arena, const char *sbxsh, bool ran_unprivileged);

void kernel_judge(struct report *report, const struct kernel_facts *facts);
