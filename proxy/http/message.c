#include "proxy/http/message.h"

#include <string.h>
#include <strings.h>

size_t http_message_find(const struct http_message *message, const char *name, const char **value)
{
    size_t count = 0;

    VEC_EACH (field, &message->headers) {
        if (strcasecmp(field->name, name) != 0)
            continue;
        if (value)
            *value = field->value;
        count++;
    }
    return count;
}

static bool list_holds(const char *list, const char *token)
{
    static const char separators[] = ", \t";
    size_t wanted = strlen(token);

    while (*list) {
        size_t length = strcspn(list, separators);
        if (length == wanted && !strncasecmp(list, token, length))
            return true;
        list += length;
        list += strspn(list, separators);
    }
    return false;
}

bool http_message_lists(const struct http_message *message, const char *name, const char *token)
{
    VEC_EACH (field, &message->headers)
        if (!strcasecmp(field->name, name) && list_holds(field->value, token))
            return true;
    return false;
}

bool http_message_has_method(const struct http_message *message, const char *method)
{
    return message->method && !strcmp(message->method, method);
}
