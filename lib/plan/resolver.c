#include "lib/plan/parts.h"

#include <ctype.h>
#include <string.h>

enum {
    FILE_LIMIT = 64 << 10 /* a longer hosts file is a block list, which the proxy obeys */
};

/* With no search list a name is asked as written. The default list is the machine's domain. */
static const char resolver_settings[] = "nameserver 127.0.0.1\nsearch .\n";
static const char bare_hosts[] = "127.0.0.1 localhost\n::1 localhost\n";

static bool starts_in_any_case(const char *text, const char *start)
{
    return !strncasecmp(text, start, strlen(start));
}

/* `keeps` sees each line without the blanks before it. Returns NULL if all are kept. */
static const char *filter(struct arena *arena, const char *text, bool (*keeps)(const char *line))
{
    char *kept = arena_alloc(arena, strlen(text) + 1);
    char *out = kept;

    for (const char *line = text, *end; *line; line = end) {
        end = strchrnul(line, '\n');
        end += *end != '\0';
        if (keeps(line + strspn(line, " \t\r")))
            out = mempcpy(out, line, (size_t)(end - line));
    }
    return strcmp(kept, text) != 0 ? kept : NULL;
}

/* Any other address would be dialled as such, where a rule for the name does not allow it. */
static bool stays_inside(const char *line)
{
    return !*line || *line == '\n' || *line == '#' || starts_in_any_case(line, "127.") ||
           (starts_in_any_case(line, "::1") && isspace((unsigned char)line[3])) ||
           starts_in_any_case(line, "fe00:") || starts_in_any_case(line, "ff00:") ||
           starts_in_any_case(line, "ff02:");
}

const char *resolver_edit_hosts(struct arena *arena, const char *text)
{
    return filter(arena, text, stays_inside);
}

/* Other sources are out of reach, and may end the search before it comes to DNS. */
static bool asks_no_other_source(const char *line)
{
    const char *const words[] = {"hosts", "files", "dns"};

    if (!starts_in_any_case(line, "hosts"))
        return true;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!starts_in_any_case(line, words[i]))
            return false;
        line += strlen(words[i]);
        line += strspn(line, ": \t");
    }
    return !*line || *line == '\n';
}

const char *resolver_edit_switch(struct arena *arena, const char *text)
{
    const char *rest = filter(arena, text, asks_no_other_source);

    return rest ? arena_printf(arena, "hosts: files dns\n%s", rest) : NULL;
}

/* A missing file needs nothing: resolvers then ask 127.0.0.1. */
static void replace(struct builder *builder, const char *path, const char *text)
{
    struct resolved found;

    if (!text || !builder_try_resolve(builder, &found, path) || found.state != RESOLVED_PRESENT ||
        !S_ISREG(found.info.st_mode))
        return;
    builder_add_replacement(builder, found.path, text);
}

void resolver_add(struct builder *builder)
{
    struct arena *arena = builder->arena;
    const char *hosts = builder_read(builder, "/etc/hosts", FILE_LIMIT, NULL);
    const char *sources = builder_read(builder, "/etc/nsswitch.conf", FILE_LIMIT, NULL);

    replace(builder, "/etc/resolv.conf", resolver_settings);
    replace(builder, "/etc/hosts", hosts ? resolver_edit_hosts(arena, hosts) : bare_hosts);
    replace(builder, "/etc/nsswitch.conf", sources ? resolver_edit_switch(arena, sources) : NULL);
}
