/*
 * The journal of one part of a step: a run of its changes with no long pause. Each record is
 * written ahead of its change, so a writer that is killed leaves none out. What a change left
 * behind is known only once the file has been closed, and follows in a record of its own.
 *
 * docs/reference/undo.md has the layout. Any change to it needs a new STORE_VERSION.
 */
#pragma once

#include "lib/history/workspace.h"

#define JOURNAL_SUFFIX ".journal"
#define ORIGINALS_SUFFIX ".originals"
#define LEAVINGS_SUFFIX ".leavings"

/* An exchange is recorded as three renames, the first to this path and the last from it. */
#define EXCHANGE_PATH "/.sbxsh-exchange"

enum record_kind {
    RECORD_STEP = 1, /* the first: `path` is the step's id, and `text` its command */
    RECORD_BEFORE,   /* `path` is about to change; `text` is a link's target, or see attributes.h */
    RECORD_REMOVAL,  /* the same, and it will then be absent */
    RECORD_MOVE,     /* `text` is about to be renamed to `path`, which is absent */
    RECORD_AFTER,    /* what the record numbered `subject` left; `text` may have attributes */
    RECORD_REOPEN,   /* that file may change further */
    RECORD_UNDO,     /* the step is an undo, and `text` is its request */
    RECORD_DONE,     /* that has run to its end */
    RECORD_VOID,     /* it was for a change that then failed */
    RECORD_COPY,     /* what an undo left for the record `subject` is a copy of this file */
    RECORD_INDEX,    /* `subject` left a git index, whose digest stands in place of the inode */
};

#define NO_SUBJECT UINT32_MAX

/* Where a regular file's content is. */
enum content_place {
    CONTENT_IN_PLACE,   /* the change leaves it alone */
    CONTENT_ORIGINAL,   /* kept; the session's commands did not write it */
    CONTENT_LEAVING,    /* kept until room is needed; they did */
    CONTENT_SUPERSEDED, /* an earlier record of the part goes further back */
    /* It is lost. */
    CONTENT_TOO_LARGE,
    CONTENT_STORE_FULL,
    CONTENT_DISK_FULL,
    CONTENT_UNREADABLE,
    CONTENT_EVICTED, /* never in a journal */
};

struct journal_head {
    uint64_t earlier;    /* how many parts its step had before it */
    uint64_t hiding;     /* see struct history_terms */
    uint32_t incomplete; /* not 0 if some of the step's records are missing */
    uint32_t is_cut;     /* not 0 if its writer was killed; see cut.h */
};

/* Two texts follow it, each with a NUL. */
struct record_head {
    uint32_t length; /* with those */
    uint32_t subject;
    uint8_t kind;
    uint8_t content;
    uint8_t protection; /* see protection.h */
    uint8_t is_hidden;  /* commands may not have been allowed to read it */
    uint8_t unused[4];
    int64_t time;
    struct file_state state;
};

struct record {
    struct record_head head;
    const char *path;
    const char *text;
    const struct part *part;
    uint32_t number; /* within the part, and the name of its kept content */
    int64_t offset;  /* in the journal */
    bool is_copy;    /* a RECORD_COPY is about it */
    bool is_sealed;  /* `after` is known */
    struct file_state after;
    const char *attributes_after; /* that a change to them left, or NULL */
    uint64_t index_after;         /* the digest of the git index that it left, or 0 */
};

struct part {
    const char *name; /* its start in hexadecimal, a dash and its step */
    const char *step;
    int64_t alive; /* when its writer last showed that it lived */
    bool has_originals;
    bool has_leavings;
    bool is_chosen; /* see struct query */

    /* Set by journal_read. */
    bool is_read;
    struct journal_head head;
    const char *command;
    const char *request; /* of an undo; else NULL */
    bool is_done;
    VEC(struct record) records;
    int64_t began;
    int64_t ended;      /* the time of its last change; 0 if it made none */
    int64_t open_until; /* its unsealed files may have changed until then; 0 if it has none */
};

/* Reads it, once. A journal that is damaged gives the records before the damage. Sets errno. */
bool journal_read(struct part *part, struct arena *arena, int store);

const char *journal_name(struct arena *arena, const char *part);

/* Whether a process still writes the part. */
bool journal_is_live(const struct part *part, struct arena *arena, int store);

/* Makes the record at that offset a RECORD_VOID. */
bool journal_void(int journal, int64_t offset);

bool record_is_change(const struct record *record);

/* Those that its file or folder had, or NULL if they were not noted. */
const char *record_attributes(const struct record *record);

/* The folder in the store for a part's contents of that kind. */
const char *content_folder(struct arena *arena, const char *part, enum content_place place);

/* The name in that folder for a record's content. */
struct content_name {
    char text[49];
};
struct content_name content_name(uint32_t number);

/* Why a content is lost, or NULL if it is not. */
const char *content_loss(enum content_place place);
