/* A plan: what a policy means for a session on this host, as plain data for a backend. */
#pragma once

#include "lib/base/error.h"
#include "lib/credentials/trust_files.h"
#include "lib/names/names.h"
#include "lib/policy/policy.h"

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

/* Exists only inside a sandbox, and holds the inner shell's path. */
#define PLAN_MARKER "/dev/.sbxsh/shell"
/* These are below the home. */
#define PLAN_CACHES ".cache/sbxsh"
#define PLAN_LAYERS ".local/state/sbxsh-layers" /* a folder for each project */
#define PLAN_PRIVATE_HOME ".local/state/sbxsh-home"
#define PLAN_HISTORY ".local/state/sbxsh/history" /* a folder for each workspace */

enum {
    PLAN_HTTP_PORT = 3128,
    PLAN_SOCKS_PORT = 1080,
    PLAN_DNS_PORT = 53,
    PLAN_DIRECT_PORT = 1023, /* which no command could listen on, and none is likely to call */
};

enum step_kind {
    /* These show what the host has at the path, and do nothing while it has nothing there. */
    STEP_WRITE,
    STEP_READ,
    STEP_DEVICE,
    STEP_PIN, /* as its parent shows it, but it cannot be renamed or removed */
    /* These stand in for what the host has there. */
    STEP_HIDE,  /* an empty file or folder */
    STEP_BLANK, /* a file of the same size that holds nothing of it, or else `text` */
    STEP_COPY,  /* the caller's own copy, with `text` added; read-only, but in a layer */
    /* These owe nothing to the host. */
    STEP_FOLDER,  /* read-only, and empty but for the steps below it */
    STEP_SCRATCH, /* writable and private: the host's folder `text`, or else in memory */
    STEP_FILE,    /* holds `text` */
    STEP_LINK,    /* points to `text` */
    /* Writable and lasting, with the host's files left as they are. */
    STEP_LAYER, /* shows those too, unless it is closed; its changes are kept below `text` */
    STEP_HOME,  /* the host's folder `text` */
    /* The kernel's. */
    STEP_PROC,
    STEP_TERMINALS,
};

/* A place where the sandbox's view of the files changes. */
struct step {
    enum step_kind kind;
    const char *path; /* has no link in it, though a pin may be one */
    size_t parent;    /* the nearest step above */
    const char *reason;
    const char *text;
    enum trust_form trust; /* STEP_FILE: unless TRUST_NONE, `text` is the recipe for such a file */
    const char *found_as; /* the path by which a file was found that is covered for what it holds */
    bool closed;  /* STEP_HIDE: refuses to be opened, rather than look empty; see STEP_LAYER */
    bool cleaned; /* STEP_BLANK: `text` is the file less some secrets */
};

/* A rule that takes something away, kept to explain what the steps alone do not. */
struct restriction {
    const char *path;
    const char *reason;
    bool hides;  /* else it only forbids writing */
    bool yields; /* to a grant below it */
};

/* Who calls, and from where. */
struct caller {
    uid_t uid;
    gid_t gid;
    const char *folder;    /* the current one */
    const char *workspace; /* as asked for, or NULL */
    const char *script;    /* a file that the inner shell is to read, or NULL */
    const char *command;   /* the text that it is to run instead, or NULL; see call.h */
    const char *self;      /* sbxsh itself, and the folder of its other programs */
    const char *programs;
    string_list environment;
    struct recorder *recorder; /* takes every look at files and variables; or NULL */
    bool reviews;              /* no new call: the last one is planned again as its commands run */
    bool dry_run;              /* makes no folder, but plans as if it had */
    /* With dry_run, for an account whose files may be absent here or closed to us. Its home and
     * what policy grants are taken for folders. */
    bool foreign;
};

/* One of the system's programs that must be run outside: git, gh, or getent for account_getent. */
struct plan_question {
    const char *const *argv;
    const char *input;
    const char *answer; /* its output: "" for none, and NULL if it could not be run */
};

/* For which commands a hint is meant. */
enum hint_occasion {
    HINT_ALWAYS,
    HINT_WITHOUT_TEXT, /* a prompt or a script */
    HINT_ON_GIT,
    HINT_ON_GIT_REMOTE,
};

/* A line to print if the command fails. */
struct plan_hint {
    const char *text;
    const char *path; /* if not NULL, only a failure that has to do with this path earns it */
    enum hint_occasion occasion;
};

typedef VEC(struct plan_hint) plan_hints;
typedef VEC(uint16_t) port_list;

/* What the guard keeps for undo, and where. */
struct history_terms {
    bool is_on;
    const char *workspace; /* as in the plan */
    const char *folder;    /* of all stores; NULL if there is no way to it */
    size_t limit;          /* bytes */
    size_t keep;           /* seconds */
    uint64_t hiding;       /* differs between policies that hide different files */
};

struct plan {
    VEC(struct step) steps; /* in path_compare's order; the first is for "/" */
    /* Hidden paths outside all writable trees, which must stay so whatever the host puts there. */
    string_list secrets;
    /* Folders of start-up files, where any file that the host makes or replaces may have a secret.
     */
    string_list screened;
    string_list writable;    /* the trees that are granted for writing, whatever is denied there */
    string_list found_clean; /* start-up files that need no cover, named as in `found_as` */
    VEC(struct restriction) restrictions;
    struct names names;       /* what the guard refuses within the writable steps */
    const char *workspace;    /* NULL if none is writable */
    const char *private_home; /* where it lies on the host, or NULL */
    const char *anchor;       /* the workspace, writable or not; known before anything is masked */
    const char *spool;        /* the host's /tmp, if a private one stands in its place; else NULL */
    bool narrowed;            /* the workspace is a folder within one of policy's roots */
    bool foreign;             /* as its caller is: the host's permissions are not the account's */
    bool host_proc;           /* may stand in where no new /proc can be mounted */
    bool host_sockets;        /* the host's Unix sockets may be reached */
    string_list unix_sockets; /* or only these, and those in these folders */
    port_list local_ports;    /* of the host's loopback, to appear inside */
    port_list published_ports; /* the other way */
    struct history_terms history;
    const char *folder;
    string_list environment;
    string_list withheld; /* variables that start-up files set, but not inside */
    string_list notices;  /* to print now */
    plan_hints hints;
    struct timespec began;          /* before the first look at a file; not part of its encoding */
    const struct plan_basis *basis; /* for call.h; NULL in a plan that was decoded */
};

/* A plan to explain or check, in which what is masked is denied. A session uses planner.h. */
bool plan_build(struct plan *plan, struct arena *arena, const struct policy *policy,
                const struct caller *caller, struct error *err);

/* Only the `anchor` that the plan would have, or NULL after a failure. */
const char *plan_find_anchor(struct arena *arena, const struct policy *policy,
                             const struct caller *caller, struct error *err);

/* Whether the step's mount shows the host's files, as opposed to files of our making. */
bool step_shows_host(const struct step *step);

/* Whether the step shows something of our making whatever the host has there, as /tmp does. */
bool step_is_own(const struct step *step);

/* Whether commands can change the host's files there. */
bool step_is_writable(const struct step *step);

/* Whether commands can write there, but only to the sandbox's own lasting files. */
bool step_is_private(const struct step *step);

/* Sets each step's parent. They must be in order. */
void plan_link_steps(struct plan *plan);

/* The last step at or above `path`, which decides what is seen there. */
const struct step *plan_step_at(const struct plan *plan, const char *path);
