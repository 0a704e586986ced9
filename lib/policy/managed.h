/* The managed files, read into plain data that can be kept, compared and sent. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

#define POLICY_FOLDER "/etc/sbxsh"
/* These lie beside it. */
#define CLAUDE_MANAGED_NAME "claude-code"
#define COPILOT_MANAGED_NAME "github-copilot"
/*
 * What sha256sum printed for the files that the upgrade from 0.1.0 found with unknown keys. Until
 * such a file is edited those only earn a warning, as they did, so that the upgrade stops nobody.
 */
#define TOLERATED_FILE "/var/lib/sbxsh/tolerated-policy"

enum document_kind {
    DOCUMENT_SBXSH,
    DOCUMENT_CLAUDE,
    DOCUMENT_COPILOT,
    DOCUMENT_INCLUDED,  /* counts only where an @include names it */
    DOCUMENT_TOLERATED, /* sbxsh's, and in TOLERATED_FILE */
};

struct policy_document {
    const char *name; /* its path */
    enum document_kind kind;
    const char *text;
};

typedef VEC(struct policy_document) policy_documents;

/* sbxsh's `folder`, and the harnesses' beside it. */
string_list policy_managed_folders(struct arena *arena, const char *folder);

/*
 * Reads sbxsh's files in `folder`, which may be absent, and the harnesses' beside it. With
 * `roots_only`, root must own each file and each folder and link on the way, and be alone in
 * being able to change them.
 */
bool policy_read_managed(policy_documents *documents, struct arena *arena, const char *folder,
                         bool roots_only, struct error *err);

/* What the managed files would be if the folder `draft` took the place of POLICY_FOLDER. */
bool policy_read_draft(policy_documents *documents, struct arena *arena, const char *draft,
                       struct error *err);

/* Reads one file, whoever owns it, and after it those that it includes. */
bool policy_read_managed_file(policy_documents *documents, struct arena *arena, const char *path,
                              enum document_kind kind, struct error *err);

bool policy_documents_equal(const policy_documents *one, const policy_documents *other);
