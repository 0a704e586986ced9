/* Masks the text of one variable or file, as its entry's options say. */
#pragma once

#include "proxy/mask/maker.h"

enum mask_outcome {
    MASK_DONE,
    MASK_NO_MATCH,  /* onExtractNoMatch decides */
    MASK_UNFIT,     /* it falls back to deny */
    MASK_AMBIGUOUS, /* the pattern matched, but not its group: an error */
};

struct mask_result {
    enum mask_outcome outcome;
    const char *text; /* for MASK_DONE the masked text; else the cause, which quotes no value */
};

/* `text` has a NUL after its `length` bytes. The maker's secrets count only with MASK_DONE. */
struct mask_result mask_text(struct maker *maker, const struct policy_mask *entry, const char *text,
                             size_t length);
