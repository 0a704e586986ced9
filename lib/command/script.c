#include "lib/base/variables.h"
#include "lib/command/scanner.h"

#include <ctype.h>
#include <string.h>

enum {
    FUEL_FOR_ANY = 1 << 16,
    FUEL_PER_BYTE = 12,
    NAME_LIMIT = 64, /* variables that are looked into */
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

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* There are many ways to set a variable, and each names it with no "$" before or with "=" after. */
static bool may_be_set(const char *text, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = text; (at = strstr(at, name)); at += length) {
        const char *before = at - (at > text && at[-1] == '{');
        if ((at > text && is_name_character(at[-1])) || is_name_character(at[length]))
            continue;
        if (before == text || before[-1] != '$' || at[length + (at[length] == ':')] == '=')
            return true;
    }
    return false;
}

const char *values_lookup(struct scanner *scanner, const char *name, bool *guessed)
{
    struct scan *scan = scanner->scan;

    if (!string_list_has(&scan->steady, name)) {
        if (string_list_has(&scan->unsteady, name) ||
            scan->steady.count + scan->unsteady.count == NAME_LIMIT)
            return NULL;
        bool unsteady = may_be_set(scan->whole, name);
        string_list *names = unsteady ? &scan->unsteady : &scan->steady;
        VEC_PUSH(scan->arena, names, name);
        if (unsteady)
            return NULL;
    }
    if (!strcmp(name, "PWD"))
        return scanner->folder;
    /* bash sets these itself. */
    if (!strncmp(name, "BASH", strlen("BASH")) ||
        script_is_one_of(name,
                         "_ OLDPWD RANDOM SRANDOM REPLY OPTARG UID EUID PPID HOSTNAME SECONDS "
                         "EPOCHSECONDS EPOCHREALTIME LINENO"))
        return NULL;
    const char *value = variables_get(scan->variables, name);
    *guessed |= !value;
    return value ? value : "";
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
