#include "ctl/since.h"

#include "lib/base/log.h"
#include "lib/policy/schema/amount.h"

#include <ctype.h>

/* A time with no zone is in UTC, as the log's are. */
static bool parse_moment(struct timespec *when, const char *text)
{
    static const char *const forms[] = {"%FT%T", "%F %T", "%FT%R", "%F %R", "%F", "%T", "%R"};
    time_t now = time(NULL);

    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct tm parts;
        long fraction = 0;
        gmtime_r(&now, &parts);
        parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
        const char *rest = strptime(text, forms[i], &parts);
        if (rest && (*rest == '.' || *rest == ','))
            for (long unit = 100000000; isdigit((unsigned char)*++rest); unit /= 10)
                fraction += (*rest - '0') * unit;
        if (rest && *rest)
            rest = strptime(rest, "%z", &parts);
        if (!rest || *rest)
            continue;
        long offset = parts.tm_gmtoff;
        *when = (struct timespec){timegm(&parts) - offset, fraction};
        return true;
    }
    return false;
}

bool since_parse(struct timespec *when, struct arena *arena, const char *text)
{
    const struct key rule = {.form = FORM_SECONDS, .least = 1, .most = 36500L * 24 * 60 * 60};
    long seconds;

    if (!amount_read(&seconds, arena, &rule, &(struct node){.kind = NODE_STRING, .text = text})) {
        clock_gettime(CLOCK_REALTIME, when);
        when->tv_sec -= seconds;
    } else if (!parse_moment(when, text)) {
        log_line("--since takes a span such as 90m or 2d, or a time such as 2027-01-31T14:00");
        return false;
    }
    return true;
}
