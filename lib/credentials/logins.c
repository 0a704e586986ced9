#include "lib/credentials/logins.h"

#include "lib/host/host_target.h"
#include "lib/host/percent.h"

#include <string.h>

const char *const login_gh_hosts[] = {"github.com", "api.github.com", "uploads.github.com"};

/* What follows `prefix`, or NULL if the text does not start with it. */
static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static const char *next_line(const char *text)
{
    text += strcspn(text, "\n");
    return *text ? text + 1 : NULL;
}

static const char *decode(struct arena *arena, const char *text, const char *end)
{
    return percent_decode(arena, text, &(size_t){(size_t)(end - text)});
}

bool login_from_url(struct login *login, struct arena *arena, const char *url)
{
    const char *start = after(url, "https://");
    char text[HOST_TARGET_TEXT_SIZE];
    struct host_target target;

    if (!start)
        return false;
    const char *path = start + strcspn(start, "/\r\n");
    const char *at = memrchr(start, '@', (size_t)(path - start));
    const char *colon = at ? memchr(start, ':', (size_t)(at - start)) : NULL;
    const char *host = decode(arena, at ? at + 1 : start, path);
    size_t length = strcspn(path, "?# \t\r\n");
    while (length && path[length - 1] == '/')
        length--;
    if (!host_target_parse_authority(&target, host, strlen(host), HTTPS_PORT))
        return false;
    *login =
        (struct login){.host = arena_strdup(arena, host_target_format(text, &target, HTTPS_PORT)),
                       .path = arena_strndup(arena, path, length),
                       .user = at ? decode(arena, start, colon ? colon : at) : "",
                       .password = colon ? decode(arena, colon + 1, at) : ""};
    return true;
}

bool login_from_remote(struct login *login, struct arena *arena, const char *remote)
{
    const char *ssh = after(remote, "ssh://");

    if (ssh || !strstr(remote, "://")) {
        const char *start = ssh ? ssh : remote;
        const char *end = start + strcspn(start, ":/");
        const char *path = ssh ? end + strcspn(end, "/") : end + (*end != '\0');
        if (!ssh && *end != ':')
            return false;
        remote = arena_printf(arena, "https://%.*s/%s", (int)(end - start), start,
                              path + strspn(path, "/"));
    }
    if (!login_from_url(login, arena, remote))
        return false;
    login->user = login->password = "";
    return true;
}

const char *login_field(struct arena *arena, const char *output, const char *key)
{
    for (const char *line = output; line; line = next_line(line)) {
        const char *rest = after(line, key);
        if (rest && *rest == '=')
            return arena_strndup(arena, rest + 1, strcspn(rest + 1, "\r\n"));
    }
    return "";
}

/* gh writes the host's own token one level in, and each account's further in, under "users". */
const char *login_gh_token(struct arena *arena, const char *yaml)
{
    bool inside = false;
    size_t level = 0;

    for (const char *line = yaml; line; line = next_line(line)) {
        size_t indent = strspn(line, " ");
        if (strchr("#\r\n", line[indent]))
            continue;
        if (!indent)
            inside = after(line, "github.com:") != NULL;
        if (!indent || !level)
            level = indent;
        const char *value = inside && indent == level ? after(line + indent, "oauth_token:") : NULL;
        if (!value)
            continue;
        value += strspn(value, " \"'");
        size_t length = strcspn(value, " \"'\r\n");
        return length ? arena_strndup(arena, value, length) : NULL;
    }
    return NULL;
}
