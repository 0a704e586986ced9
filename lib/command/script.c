#include "lib/command/scanner.h"

#include <string.h>

enum {
    FUEL_FOR_ANY = 1 << 16,
    FUEL_PER_BYTE = 12,
};

bool scanner_spend(struct scanner *scanner, size_t cost)
{
    struct scan *scan = scanner->scan;

    scan->script->tangled |= cost > scan->fuel;
    if (scan->script->tangled) {
        scan->script->plain = false;
        scanner->at = "";
        return false;
    }
    scan->fuel -= cost;
    return true;
}

bool scanner_descend(struct scanner *scanner)
{
    scanner->scan->script->tangled |= scanner->scan->depth == SCRIPT_DEPTH_LIMIT;
    if (!scanner_spend(scanner, 1))
        return false;
    scanner->scan->depth++;
    return true;
}

void scanner_doubt(const struct scanner *scanner)
{
    if (!scanner->inner)
        scanner->scan->script->plain = false;
}

struct scanner scanner_for(const struct scanner *outer, const char *text)
{
    return (struct scanner){.scan = outer->scan,
                            .at = text,
                            .folder = outer->folder,
                            .reached = outer->reached,
                            .inner = outer->inner};
}

void script_read(struct script *script, struct arena *arena, const char *text, const char *folder,
                 const string_list *variables)
{
    struct scan scan = {.script = script,
                        .arena = arena,
                        .whole = text,
                        .variables = variables,
                        .fuel = FUEL_FOR_ANY + FUEL_PER_BYTE * strlen(text)};
    struct scanner scanner = {.scan = &scan, .at = text, .folder = folder, .reached = true};

    *script = (struct script){.plain = true};
    grammar_read_list(&scanner, NULL);
}

const char *script_program(const struct simple_command *command)
{
    if (!command->words.count)
        return "";
    const struct word *first = &command->words.items[0];
    const char *name = first->value ? first->value : first->text;
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

const char *script_path(struct arena *arena, const char *folder, const char *name)
{
    if (!name || !name[0] || (name[0] != '/' && !folder))
        return NULL;
    char *path = arena_printf(arena, "%s/%s", name[0] == '/' ? "" : folder, name);
    char *end = path;
    for (const char *part = path; *(part += strspn(part, "/"));) {
        size_t length = strcspn(part, "/");
        if (length == 2 && !strncmp(part, "..", 2)) {
            while (end > path && *--end != '/')
                continue;
        } else if (length != 1 || part[0] != '.') {
            *end++ = '/';
            end = (char *)memmove(end, part, length) + length;
        }
        part += length;
    }
    *end = '\0';
    return path[0] ? path : "/";
}

bool script_is_one_of(const char *name, const char *names)
{
    while (*names) {
        size_t length = strcspn(names, " ");
        if (!strncmp(name, names, length) && !name[length])
            return true;
        names += length + (names[length] == ' ');
    }
    return false;
}
