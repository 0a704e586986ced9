/* Finds and reads the policy's sources, and resolves them. */
#pragma once

#include "lib/base/error.h"
#include "lib/policy/managed.h"
#include "lib/policy/policy.h"

#define APPROVED_NAME "approved.conf" /* of the files that `sbxctl approve --always` adds to */
#define APPROVED_FLAG "--allow-host, approved"

struct policy_account {
    const char *name; /* NULL for this process's own, which is looked up if need be */
    const char *home; /* from passwd */
    string_list groups;
    bool enrolled;
    bool login; /* enrolled, with sbxsh as its shell */
};

/* Where policy comes from, besides the built-in defaults. */
struct policy_sources {
    const char *managed_folder;      /* for policy_read_managed; NULL for none */
    const policy_documents *managed; /* if not NULL, these stand in for that folder */
    struct policy_account account;
    const char *folder;             /* the current one; if NULL, no user or project file is read */
    string_list environment;        /* the caller's */
    const char *workspace;          /* --workspace, else SBXSH_WORKSPACE; or NULL */
    const char *setting_sources;    /* --setting-sources; NULL for all */
    string_list settings;           /* each --settings, a file or JSON text; a later one wins */
    string_list untrusted_settings; /* the same, but they may only restrict */
    string_list added_dirs;         /* each --add-dir */
    string_list allowed_hosts;      /* each --allow-host */
    const char *known_files;        /* the record of known_files.h, or NULL */
    struct recorder *recorder;      /* takes every look at files and variables; or NULL */
    bool hosts_approved;            /* by an admin, so that they count as managed policy does */
    bool widest;                    /* leave out each source that may only restrict */
};

/*
 * A source that cannot be read whole is an error, since its denials would be lost. For the same
 * reason, this waits for a file that is being saved.
 */
bool policy_load(struct policy *policy, struct arena *arena, const struct policy_sources *sources,
                 struct error *err);

/* The managed scope alone. It opens no file, and checks the entries of other accounts too. */
bool policy_load_managed(struct policy *policy, struct arena *arena,
                         const policy_documents *documents, const struct policy_account *account,
                         struct error *err);

/* The user's file of approved hosts, which need not exist; or NULL if it would not be read. */
const char *policy_approved_file(struct arena *arena, const struct policy_sources *sources);
