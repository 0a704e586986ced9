/* The settings of Anthropic's sandbox runtime, srt, where they differ from Claude Code's. */
#pragma once

#include "lib/policy/schema/reader.h"

/* Whether the keys that others have under "sandbox" stand at the top of this file. */
bool srt_wrote(const struct node *root);

/* Reads network.allowRead or allowWrite. srt_finish_requests says what they mean together. */
bool srt_read_grants(struct reader *reader, const struct node *node, const struct key *key);

/* Reads network.denyRead, denyWrite, askRead or askWrite into network.requests. */
bool srt_read_denials(struct reader *reader, const struct node *node, const struct key *key);

bool srt_finish_requests(struct reader *reader);

/* For a file that srt wrote, in which the current folder is writable only if it is listed. */
void srt_finish_files(struct reader *reader);
