/*
 * Writes one part: its journal, and the contents that are about to be lost. The guard uses it for
 * commands, and an undo for its own changes. A record that cannot be written marks the part as
 * incomplete, and gets the number NO_SUBJECT.
 */
#pragma once

#include "lib/history/store.h"

struct writer {
    struct arena arena;
    struct store *store;
    const struct workspace *workspace;
    bool overdraws; /* see CLAIM_OVERDRAFT */
    /* If not NULL, is asked to finish its other parts when room is short, so that they can go. */
    void (*release)(void *owner, const struct writer *but);
    void *owner;

    const char *name;
    int journal;
    int contents[2]; /* the folders for leavings and for originals; -1 until needed */
    uint32_t count;  /* of records, without those that are queued */
    uint32_t voided;
    int64_t size; /* of the journal */
    int64_t leavings;
    unsigned copies; /* of small files that could have been linked */
    int64_t disk_credit;
    int64_t refused[CLAIM_OVERDRAFT + 1]; /* the least for which room could not be made, or 0 */
    bool incomplete;
    bool is_flushing; /* its owner may be going through its parts, so `release` is not called */
    VEC(char) queued; /* see writer_queue */
};

/* Set the fields above `name`, and zero the rest. Sets errno. */
bool writer_start(struct writer *writer, const char *step, const char *command,
                  struct journal_head head);

/* Whether it has no record but its first. */
bool writer_is_empty(const struct writer *writer);

/* Removes a part that is empty. */
void writer_finish(struct writer *writer);

/* Whether it has grown so large that it should end, so that it can be evicted. */
bool writer_is_large(const struct writer *writer);

struct keeping {
    enum record_kind kind;
    struct spot spot;
    struct file_state state;
    enum content_place content; /* where it should go; afterwards, where it is */
    bool may_link;              /* the name is about to go, and no other leads to the file */
    uint8_t protection;
    bool is_hidden;
    const char *text;

    uint32_t number;
    int64_t offset; /* of its record */
    bool is_linked;
};

/* Keeps the content, and writes the record. Returns whether nothing was lost. */
bool writer_keep(struct writer *writer, struct keeping *keeping);

/* For a change that has been made, and of which something could not be recorded. */
void writer_mark_incomplete(struct writer *writer);

/* For a change that has failed. */
void writer_take_back(struct writer *writer, const struct keeping *keeping);

/* For a linked file that has stayed in the workspace after all: keeps a copy instead. */
void writer_detach(struct writer *writer, const struct keeping *keeping);

/* After a change whose record has extended attributes, notes those that it left. */
void writer_note_attributes(struct writer *writer, const struct keeping *keeping);

/* After a change that has put a whole file in place, notes what it lists if it is a git index. */
void writer_note_index(struct writer *writer, const struct keeping *keeping);

void writer_reopen(struct writer *writer, uint32_t number, const struct file_state *state);

/* For the kinds of record that have a subject. It goes out with the next write. */
void writer_queue(struct writer *writer, enum record_kind kind, uint32_t subject,
                  const struct file_state *state);

/* Writes what is queued, and shows that the writer lives. */
void writer_flush(struct writer *writer);
