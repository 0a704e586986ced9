/*
 * Tells a policy file that is being saved from one that is really empty or gone.
 *
 * cp and `generator >file` empty a file before they write it, and vim moves it aside. What is left
 * meanwhile is a valid policy with no denials. So each reading of the files is checked afterwards,
 * and thrown away if it may have caught a save.
 */
#pragma once

#include "lib/policy/managed.h"

#include <stdint.h>

enum {
    SAVING_MOMENT_MS = 1000,   /* after this, a file that stays empty or absent counts as that */
    SAVING_PATIENCE_MS = 10000 /* a file that has settings and stands still this long is whole */
};

/* A run of readings that were thrown away. Ready for use when zeroed. */
struct saving {
    long since;      /* when the first was; 0 if the last reading was kept */
    uint64_t gone;   /* a hash of the files that the last one missed */
    long gone_since; /* since when just those have been missing */
};

/* Whether the text holds no setting, as with nothing but comments. */
bool saving_is_blank(const char *text);

/* Whether some process is known to have the file open for writing. */
bool saving_has_writer(const char *path);

/*
 * Adds to `known` what may be moved aside just now, though no earlier reading has seen it. `places`
 * are the files that were looked for, and the folders that were searched for any.
 */
void saving_guess(const struct saving *saving, string_list *known, struct arena *arena,
                  const string_list *places);

/*
 * Returns the path of a file that is being saved, or NULL. `found` is the reading. `known` are the
 * files that had settings at an earlier one and were looked for again.
 */
const char *saving_find(struct saving *saving, struct arena *arena, const policy_documents *found,
                        const string_list *known);

/* Sleeps until it is worth reading again. False if the run has lasted `limit` milliseconds. */
bool saving_pause(const struct saving *saving, long limit);

/* Says that the file is still being saved, and returns false. */
bool saving_fail(const char *path, struct error *err);
