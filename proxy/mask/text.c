#include "proxy/mask/text.h"

#include "lib/credentials/extract.h"
#include "proxy/mask/jwt.h"
#include "proxy/memory.h"

#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define LABEL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

enum {
    SPAN_LIMIT = 65536,
    LABEL_LIMIT = 100,
    MATCH_HEAP_KIB = 64 << 10,
};

struct span {
    size_t start;
    size_t end;
    const char *placeholder;
};

struct job {
    struct maker *maker;
    const struct policy_mask *entry;
    const char *text;
    size_t length;
    VEC(struct span) spans;
    struct mask_result result;
};

static bool give_up(struct job *job, enum mask_outcome outcome, const char *cause)
{
    job->result = (struct mask_result){outcome, cause};
    return false;
}

static bool has_room(struct job *job)
{
    const struct maker *maker = job->maker;

    return (job->spans.count + maker->settings.count < SPAN_LIMIT &&
            maker->made.count <= MAKER_SECRET_LIMIT) ||
           give_up(job, MASK_UNFIT, "it has over 1024 secrets, or over 65536 places to mask");
}

static bool add_span(struct job *job, struct span span)
{
    if (!has_room(job))
        return false;
    VEC_PUSH(job->maker->arena, &job->spans, span);
    return true;
}

/* Returns where the run of these characters that ends at `end` begins, within LABEL_LIMIT. */
static size_t skip_back(const char *text, size_t end, const char *characters)
{
    size_t start = end;

    while (start && end - start < LABEL_LIMIT && strchr(characters, text[start - 1]))
        start--;
    return start;
}

/* The NAME before a value, as in `NAME=`, `NAME: ` or `"NAME": "`; else "". */
static const char *find_label(const struct job *job, size_t start)
{
    const char *text = job->text;
    size_t sign = skip_back(text, start, " \t\"'");

    /* A bare colon is that of USER:PASSWORD. */
    if (!sign || !(text[sign - 1] == '=' || (text[sign - 1] == ':' && sign < start)))
        return "";
    size_t end = skip_back(text, sign - 1, " \t\"'");
    size_t name = skip_back(text, end, LABEL_CHARACTERS);
    /* Not a parameter in a URL, nor the end of a value that was masked. */
    if ((name && !strchr(" \t\r\n\"'{,\xbf", text[name - 1])) ||
        (job->spans.count && job->spans.items[job->spans.count - 1].end > name))
        return "";
    return arena_strndup(job->maker->arena, text + name, end - name);
}

/*
 * The word before a value on its line, as in `//host/:_authToken=` or `"token": `. A copy of a
 * secret could be that word, so where copies are masked there is none.
 */
static const char *find_key(const struct job *job, size_t start)
{
    size_t floor = job->spans.count ? job->spans.items[job->spans.count - 1].end : 0;
    size_t end = skip_back(job->text, start, " \t\"'=:");
    size_t word = skip_back(job->text, end, LABEL_CHARACTERS "/:@");

    return job->entry->duplicates || word < floor
               ? ""
               : arena_strndup(job->maker->arena, job->text + word, end - word);
}

static bool mask_token(struct job *job, size_t start, size_t end)
{
    const char *value = arena_strndup(job->maker->arena, job->text + start, end - start);
    const char *placeholder = jwt_mask(job->maker, value, &job->entry->claims);

    return !placeholder || add_span(job, (struct span){start, end, placeholder});
}

static bool mask_part(struct job *job, size_t start, size_t end)
{
    struct maker *maker = job->maker;
    const char *pattern = job->entry->extract;
    const char *text = job->text;

    maker_enter(maker, find_key(job, start));
    if (job->entry->decode)
        return mask_token(job, start, end);
    const char *label = pattern ? find_label(job, start) : "";
    /* The quotes of NAME="VALUE" are the file's syntax. */
    if (*label && end - start >= 2 && strchr("\"'", text[start]) && text[end - 1] == text[start]) {
        start++;
        end--;
    }
    if (start == end)
        return true;
    const char *value = arena_strndup(maker->arena, text + start, end - start);
    const char *name = pattern || maker->kind == VALUE_FILE || maker->kind == VALUE_GIT
                           ? label
                           : maker->model.name;
    enum nature nature = nature_of(value, name, !*label || strcasestr(pattern, label));
    if (nature == NATURE_SETTING && !maker->model.roots) {
        VEC_PUSH(maker->arena, &maker->settings, label);
        return has_room(job);
    }
    const char *placeholder = maker_mask(maker, value, label, nature);
    size_t token = skip_back(text, start, LABEL_CHARACTERS);
    VEC_EACH (secret, &maker->made)
        if (secret->placeholder == placeholder && token < start)
            secret->prefix = arena_strndup(maker->arena, text + token, start - token);
    return add_span(job, (struct span){start, end, placeholder});
}

/* What an editor or `echo` puts around a token is no part of it, and no header could carry it. */
static bool mask_whole(struct job *job)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    size_t start = strncmp(job->text, BYTE_ORDER_MARK, mark) ? 0 : mark;
    size_t end = job->length;

    while (end > start && strchr("\r\n", job->text[end - 1]))
        end--;
    return start == end || mask_part(job, start, end);
}

static bool is_utf8(const char *text, size_t length)
{
    PCRE2_SIZE place;
    int code;
    pcre2_code *empty =
        memory_require(pcre2_compile((PCRE2_SPTR) "", 0, PCRE2_UTF, &code, &place, NULL));
    pcre2_match_data *match = memory_require(pcre2_match_data_create(1, NULL));

    code = pcre2_match(empty, (PCRE2_SPTR)text, length, 0, 0, match, NULL);
    pcre2_match_data_free(match);
    pcre2_code_free(empty);
    return code > 0;
}

static bool mask_each_match(struct job *job, const pcre2_code *pattern, pcre2_match_data *match,
                            pcre2_match_context *context)
{
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(match);
    uint32_t options = PCRE2_NO_UTF_CHECK;

    for (size_t at = 0;; at = found[1], options |= PCRE2_NOTEMPTY_ATSTART) {
        int code =
            pcre2_match(pattern, (PCRE2_SPTR)job->text, job->length, at, options, match, context);
        if (code < 0)
            return code == PCRE2_ERROR_NOMATCH ||
                   give_up(job, MASK_UNFIT,
                           extract_explain(job->maker->arena, "its extract pattern gave up", code));
        if (found[2] == PCRE2_UNSET)
            return give_up(job, MASK_AMBIGUOUS, "its extract pattern matched without group 1");
        const struct span *last = job->spans.count ? &job->spans.items[job->spans.count - 1] : NULL;
        if (found[2] == found[3] || (last && found[2] >= last->start && found[3] <= last->end))
            continue;
        if (last && found[2] < last->end)
            return give_up(job, MASK_UNFIT, "the captures of its extract pattern overlap");
        if (!mask_part(job, found[2], found[3]))
            return false;
    }
}

static bool mask_matches(struct job *job, const char *source, bool utf8)
{
    const char *problem;
    pcre2_code *pattern = extract_compile(job->maker->arena, source, utf8, &problem);

    if (!pattern)
        return give_up(job, MASK_UNFIT, problem);
    pcre2_match_data *match = memory_require(pcre2_match_data_create_from_pattern(pattern, NULL));
    pcre2_match_context *context = memory_require(pcre2_match_context_create(NULL));
    pcre2_set_heap_limit(context, MATCH_HEAP_KIB);
    bool good = mask_each_match(job, pattern, match, context);
    pcre2_match_context_free(context);
    pcre2_match_data_free(match);
    pcre2_code_free(pattern);
    return good;
}

static int longest_first(const void *left, const void *right)
{
    size_t one = strlen(((const struct secret *)left)->value);
    size_t other = strlen(((const struct secret *)right)->value);

    return (one < other) - (one > other);
}

static int by_start(const void *left, const void *right)
{
    size_t one = ((const struct span *)left)->start;
    size_t other = ((const struct span *)right)->start;

    return (one > other) - (one < other);
}

static bool mask_duplicates(struct job *job)
{
    secret_list *secrets = &job->maker->made;
    /* What is masked already becomes NULs, which no secret holds. */
    char *rest = arena_strndup(job->maker->arena, job->text, job->length);

    VEC_EACH (span, &job->spans)
        memset(rest + span->start, 0, span->end - span->start);
    qsort(secrets->items, secrets->count, sizeof(*secrets->items), longest_first);
    VEC_EACH (secret, secrets) {
        size_t length = strlen(secret->value);
        for (char *at = rest;
             (at = memmem(at, job->length - (size_t)(at - rest), secret->value, length));) {
            size_t start = (size_t)(at - rest);
            if (!add_span(job, (struct span){start, start + length, secret->placeholder}))
                return false;
            memset(at, 0, length);
        }
    }
    qsort(job->spans.items, job->spans.count, sizeof(*job->spans.items), by_start);
    return true;
}

static const char *assemble(const struct job *job)
{
    size_t size = job->length + 1;
    size_t done = 0;

    VEC_EACH (span, &job->spans)
        size += strlen(span->placeholder);
    char *masked = arena_alloc(job->maker->arena, size);
    char *end = masked;
    VEC_EACH (span, &job->spans) {
        end = stpcpy(mempcpy(end, job->text + done, span->start - done), span->placeholder);
        done = span->end;
    }
    memcpy(end, job->text + done, job->length - done);
    return masked;
}

static bool find_spans(struct job *job)
{
    const struct policy_mask *entry = job->entry;
    bool is_file = job->maker->kind == VALUE_FILE;
    bool utf8 = is_utf8(job->text, job->length);
    const char *pattern =
        !entry->extract && entry->decode && is_file ? JWT_PATTERN : entry->extract;

    if (strlen(job->text) != job->length || (is_file && !utf8))
        return give_up(job, MASK_UNFIT, "it is not UTF-8 text");
    if (!(pattern ? mask_matches(job, pattern, utf8) : mask_whole(job)))
        return false;
    if (job->spans.count)
        return !entry->duplicates || mask_duplicates(job);
    if (entry->decode)
        return give_up(job, MASK_NO_MATCH, is_file ? "it holds no JWT" : "it is not a JWT");
    if (job->maker->settings.count)
        return give_up(job, MASK_NO_MATCH, "its extract pattern matches only plain settings");
    return !pattern || give_up(job, MASK_NO_MATCH, "its extract pattern matches nothing");
}

struct mask_result mask_text(struct maker *maker, const struct policy_mask *entry, const char *text,
                             size_t length)
{
    struct job job = {.maker = maker, .entry = entry, .text = text, .length = length};

    return find_spans(&job) ? (struct mask_result){MASK_DONE, assemble(&job)} : job.result;
}
