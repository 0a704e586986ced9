#include "proxy/failure.h"

#include "lib/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    QUOTE_SIZE = 300
};

void failure_set(struct failure *failure, enum failure_kind kind, const char *format, ...)
{
    char text[sizeof(failure->text)];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    failure->kind = kind;
    failure->code = 0;
    failure->git_report = NULL;
    text_escape_into(failure->text, sizeof(failure->text), text);
}

/* Makes a string of a client's bytes, in which a NUL shows like any other control character. */
static const char *quote(char text[static QUOTE_SIZE], const char *bytes, size_t length)
{
    static const char nul[] = "\\x00";
    char *at = text;

    for (size_t i = 0; i < length && at + sizeof(nul) <= text + QUOTE_SIZE; i++) {
        if (bytes[i])
            *at++ = bytes[i];
        else
            at = stpcpy(at, nul);
    }
    *at = '\0';
    return text;
}

void failure_tell(const struct failure *failure, struct proxy *proxy,
                  const struct host_target *target)
{
    struct audit_client client = audit_client_of(&proxy->audit, target->client_port);

    notices_send_to(&proxy->notices, client.step, failure->text);
}

void failure_refuse_because(struct failure *failure, struct proxy *proxy,
                            const struct host_target *target, const char *reason)
{
    char host[HOST_TARGET_TEXT_SIZE];

    failure_set(failure, FAILURE_BLOCKED, "blocked %s: %s", host_target_format(host, target, 0),
                reason);
    failure_tell(failure, proxy, target);
    audit_connection(&proxy->audit, target, false, reason);
}

void failure_refuse(struct failure *failure, struct proxy *proxy, const struct host_target *target,
                    const struct host_verdict *verdict)
{
    char reason[sizeof(failure->text)];

    host_rules_explain(reason, sizeof(reason), &proxy->rules, target, verdict);
    failure_refuse_because(failure, proxy, target, reason);
    if (verdict->outcome == HOST_UNLISTED)
        failure->kind = FAILURE_UNLISTED;
}

void failure_refuse_invalid(struct failure *failure, struct proxy *proxy, const char *host,
                            size_t length)
{
    static const char reason[] = "not a valid host and port";
    char quoted[QUOTE_SIZE];

    failure_set(failure, FAILURE_BLOCKED, "blocked \"%s\": %s", quote(quoted, host, length),
                reason);
    notices_send(&proxy->notices, failure->text);
    audit_refusal(&proxy->audit, quoted, reason);
}

void failure_refuse_mismatch(struct failure *failure, struct proxy *proxy,
                             const struct host_target *target, const char *place, const char *other,
                             size_t length)
{
    char reason[sizeof(failure->text)];
    char quoted[QUOTE_SIZE];

    snprintf(reason, sizeof(reason),
             "%s names another host, \"%s\"; connect to that host by its own name", place,
             quote(quoted, other, length));
    failure_refuse_because(failure, proxy, target, reason);
}
