/*
 * A file that could not be looked at must not pass for an absent one, which needs no protection.
 * Like a stream's error flag, this keeps such a failure for one check after many looks.
 */
#pragma once

/* After a failed look at `path`. An errno that tells something about the file is no doubt. */
void doubt_note(const char *path);

/* Returns the path of the first doubt since the last call, and sets errno; else NULL. */
const char *doubt_take(void);
