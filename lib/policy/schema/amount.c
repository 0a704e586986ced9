#include "lib/policy/schema/amount.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* For each form, the largest first. */
static const struct unit {
    enum key_form form;
    const char *name;
    long factor;
} units[] = {
    {FORM_BYTES, "T", 1L << 40}, {FORM_BYTES, "G", 1L << 30}, {FORM_BYTES, "M", 1L << 20},
    {FORM_BYTES, "K", 1L << 10}, {FORM_BYTES, "", 1},         {FORM_CORES, "", 100},
    {FORM_CORES, "%", 1},        {FORM_SECONDS, "d", 86400},  {FORM_SECONDS, "h", 3600},
    {FORM_SECONDS, "m", 60},     {FORM_SECONDS, "s", 1},      {FORM_SECONDS, "", 1},
};

static const char *const examples[] = {
    [FORM_BYTES] = "a whole number with K, M, G or T, such as \"512M\"",
    [FORM_CORES] = "a whole number of cores, or a share of one, such as \"150%\"",
    [FORM_SECONDS] = "a whole number of seconds, or one with s, m, h or d, such as \"10m\"",
};

bool amount_has_unit(const struct key *key)
{
    return key->form == FORM_BYTES || key->form == FORM_CORES || key->form == FORM_SECONDS;
}

/* Sizes are also spelt "512m", "512MB" and "512MiB". Of a time, "M" might mean months. */
static bool spells(const struct unit *unit, const char *text)
{
    if (unit->form != FORM_BYTES || !unit->name[0])
        return !strcmp(text, unit->name);
    return toupper((unsigned char)text[0]) == unit->name[0] &&
           (!text[1] || !strcasecmp(text + 1, "B") || !strcasecmp(text + 1, "iB"));
}

const char *amount_read(long *number, struct arena *arena, const struct key *key,
                        const struct node *node)
{
    bool is_text = node->kind == NODE_STRING && isdigit((unsigned char)node->text[0]);
    char *rest = "";
    long count = is_text ? strtol(node->text, &rest, 10) : node->number;

    for (const struct unit *unit = units; unit < units + COUNT_OF(units); unit++) {
        if ((!is_text && node->kind != NODE_INTEGER) || unit->form != key->form ||
            !spells(unit, rest + strspn(rest, " ")))
            continue;
        if (!__builtin_mul_overflow(count, unit->factor, number) && *number >= key->least &&
            *number <= key->most)
            return NULL;
        return arena_printf(arena, "must be from %s to %s, written as %s",
                            amount_text(arena, key, key->least), amount_text(arena, key, key->most),
                            examples[key->form]);
    }
    return arena_printf(arena, "must be %s", examples[key->form]);
}

const char *amount_text(struct arena *arena, const struct key *key, long number)
{
    for (const struct unit *unit = units; number && unit < units + COUNT_OF(units); unit++)
        if (unit->form == key->form && number % unit->factor == 0)
            return arena_printf(arena, "%ld%s", number / unit->factor, unit->name);
    return arena_printf(arena, "%ld", number);
}
