/* What one run of git has changed in a work tree, kept so that it can be put back. */
#pragma once

#include "lib/change/ruling.h"

/* Set `spill` to -1 and zero the rest. */
struct git_journal {
    struct arena arena;
    VEC(struct journal_step) steps;
    size_t before_last; /* how many there were before the last change */
    int spill;          /* a nameless file with the contents of small files */
    bool incomplete;    /* something could not be kept */
};

/* Call it ahead of the change. `folder` is where the nameless file may go. */
void git_journal_record(struct git_journal *journal, const struct change *change,
                        const char *folder);

/* The same for a rename onto a file, which is to get its old content back without being absent. */
void git_journal_record_content(struct git_journal *journal, const struct change *change,
                                const char *folder);

/* Forgets the last change, which has failed. */
void git_journal_forget(struct git_journal *journal);

/* Call it when git is done and has to wait. What anyone changes from then on is not put back. */
void git_journal_seal(struct git_journal *journal);

/* Puts everything back, and empties the journal. False if something could not be. `may_rename` says
 * that no command can change a name meanwhile; see judge.h. */
bool git_journal_undo(struct git_journal *journal, const struct plan *plan, bool may_rename);

void git_journal_free(struct git_journal *journal);
