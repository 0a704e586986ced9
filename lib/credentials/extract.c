#include "lib/credentials/extract.h"

enum {
    /* Patterns in settings files are written for JavaScript. */
    DIALECT =
        PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF | PCRE2_DOLLAR_ENDONLY,
};

const char *extract_explain(struct arena *arena, const char *lead, int code)
{
    PCRE2_UCHAR cause[256];

    pcre2_get_error_message(code, cause, sizeof(cause));
    return arena_printf(arena, "%s: %s", lead, (char *)cause);
}

pcre2_code *extract_compile(struct arena *arena, const char *source, bool utf8,
                            const char **problem)
{
    pcre2_compile_context *reading = pcre2_compile_context_create(NULL);
    int code = PCRE2_ERROR_NOMEMORY;
    pcre2_code *pattern = NULL;
    uint32_t groups = 0;
    PCRE2_SIZE place;

    /* So that "." stops short of the CR of a file saved on Windows. */
    if (reading && pcre2_set_newline(reading, PCRE2_NEWLINE_ANYCRLF) == 0)
        pattern =
            pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
                          DIALECT | PCRE2_NEVER_BACKSLASH_C | (utf8 ? PCRE2_UTF : PCRE2_NEVER_UTF),
                          &code, &place, reading);
    pcre2_compile_context_free(reading);
    if (pattern && pcre2_pattern_info(pattern, PCRE2_INFO_CAPTURECOUNT, &groups) == 0 && groups)
        return pattern;
    *problem = pattern ? "its extract pattern has no group in brackets"
                       : extract_explain(arena, "its extract pattern is invalid", code);
    pcre2_code_free(pattern);
    return NULL;
}
