#include "proxy/mask/command_output.h"

#include "lib/base/text.h"

#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LATEST_SECONDS 1e11 /* a greater number is in milliseconds by mistake */

/* RFC 3339. Returns seconds since 1970, or -1. */
static double read_time(const char *text)
{
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &parts);

    /* `date --rfc-3339` prints the blank. */
    rest = rest && *rest && strchr("Tt ", *rest) ? strptime(rest + 1, "%H:%M:%S", &parts) : NULL;
    if (rest && *rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    if (!rest || !(rest = strptime(strcmp(rest, "z") ? rest : "Z", "%z", &parts)) || *rest)
        return -1;
    long offset = parts.tm_gmtoff;
    return (double)(timegm(&parts) - offset);
}

/* Some servers put a number in quotes. Returns -1 for anything else. */
static double read_number(json_object *member)
{
    const char *text = json_object_get_string(member);
    char *rest;
    double number = strtod(text, &rest);

    return rest != text && !*rest && number >= 0 && number < LATEST_SECONDS ? number : -1;
}

static const char *read_expiry(struct command_output *output, json_object *root, long now)
{
    json_object *at = json_object_object_get(root, "expires_at");
    json_object *in = json_object_object_get(root, "expires_in");

    if (!at && !in)
        return NULL;
    double seconds = read_number(in ?: at);
    if (!in && seconds < 0)
        seconds = read_time(json_object_get_string(at));
    if (seconds < 0)
        return in ? "it printed an expires_in that is no number of seconds"
                  : "it printed an expires_at that is neither RFC 3339 nor seconds since 1970";
    output->expires = (long)(seconds * 1000) + (in ? now : 0);
    return output->expires > now ? NULL : "it printed a value that has expired";
}

static const char *read_object(struct command_output *output, struct arena *arena,
                               json_object *root, bool is_token, long now)
{
    json_object *value = json_object_object_get(root, "value");

    if (is_token && !value)
        value =
            json_object_object_get(root, "token") ?: json_object_object_get(root, "access_token");
    /* An API's error must not become the token. */
    if (!json_object_is_type(value, json_type_string))
        return is_token ? "it printed JSON with no \"value\", \"token\" or \"access_token\"" : NULL;
    output->value = arena_strdup(arena, json_object_get_string(value));
    return read_expiry(output, root, now);
}

static bool opens_object(const char *text)
{
    return *text == '{' && text[1 + strspn(text + 1, " \t\r\n")] == '"';
}

const char *command_output_read(struct command_output *output, struct arena *arena,
                                const char *text, size_t length, bool is_token, long now)
{
    const char *problem = NULL;

    *output = (struct command_output){text_skip_mark(text), 0};
    if (strlen(text) != length)
        return "it printed a NUL byte";
    json_object *root = json_tokener_parse(output->value);
    if (json_object_is_type(root, json_type_object))
        problem = read_object(output, arena, root, is_token, now);
    else if (is_token && opens_object(output->value))
        problem = "it printed JSON that is malformed or cut short";
    json_object_put(root);
    /* As a shell's $(...) does. */
    length = strlen(output->value);
    while (length && strchr("\r\n", output->value[length - 1]))
        length--;
    output->value = arena_strndup(arena, output->value, length);
    return problem || strspn(output->value, " \t") < length ? problem : "it printed no value";
}
