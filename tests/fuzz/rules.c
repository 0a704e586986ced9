/* Host patterns and request rules. */
#include "tests/fuzz/fuzz.h"

#include "lib/host/host_rules.h"
#include "lib/host/percent.h"
#include "lib/host/request_rule.h"

#include <fnmatch.h>

static bool allows(struct host_rules rules, const struct host_target *target)
{
    return host_rules_judge(&rules, target).outcome == HOST_ALLOWED;
}

/*
 * A host has one spelling, which reads back as itself. A pattern that covers another matches all
 * that the other does, and a denial beats any allowance.
 */
FUZZ(hosts)
{
    const char *wide_text = input_text(input);
    const char *narrow_text = input_text(input);
    char text[HOST_TARGET_TEXT_SIZE];
    host_rule_list wide = {0};
    host_rule_list narrow = {0};
    struct host_target target;
    struct host_target again;
    struct error err;

    if (!host_target_parse_authority(&target, input->bytes, input->left, 443))
        return;
    host_target_format(text, &target, 0);
    REQUIRE(!text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-_.:[]")]);
    REQUIRE(host_target_parse_authority(&again, text, strlen(text), 0));
    REQUIRE(host_target_equal(&again, &target) && again.is_address == target.is_address);

    host_rule_list exact = {0};
    REQUIRE(host_rules_add(&exact, input->arena, text, "", &err));
    REQUIRE(allows((struct host_rules){.allowed = exact}, &target));

    if (!host_rules_add(&wide, input->arena, wide_text, "", &err) ||
        !host_rules_add(&narrow, input->arena, narrow_text, "", &err) ||
        !allows((struct host_rules){.allowed = narrow}, &target))
        return;
    REQUIRE(!allows((struct host_rules){.allowed = exact, .denied = narrow}, &target));
    if (host_text_covers(input->arena, wide_text, narrow_text))
        REQUIRE(allows((struct host_rules){.allowed = wide}, &target));
}

/* The slow and plain way: which beginnings of the path each beginning of the pattern matches. */
static bool matches_by_table(struct arena *arena, const string_list *pattern,
                             const string_list *path)
{
    bool *matched = arena_alloc(arena, path->count + 1);

    matched[0] = true;
    VEC_EACH (part, pattern) {
        bool any_number = !strcmp(*part, "**");
        for (size_t i = 1; any_number && i <= path->count; i++)
            matched[i] |= matched[i - 1];
        for (size_t i = path->count + 1; !any_number && i-- > 0;)
            matched[i] = i && matched[i - 1] && fnmatch(*part, path->items[i - 1], 0) == 0;
    }
    return matched[path->count];
}

/* A path that is judged at all can't climb, and no spelling of it changes what it matches. */
FUZZ(requests)
{
    struct arena *arena = input->arena;
    const char *rule_text = input_text(input);
    const char *text = input_text(input);
    size_t length = strcspn(text, "?");
    struct request_rule rule;
    struct request_path path;
    struct request_path respelt;
    struct error err;

    if (request_path_parse(&path, arena, text))
        return;
    const char *decoded = percent_decode(arena, text, &length);
    REQUIRE(strlen(decoded) == length && !strpbrk(decoded, "\\;?#\r\n"));
    REQUIRE(!strstr(arena_printf(arena, "%s/", decoded), "/../"));
    REQUIRE(!strstr(arena_printf(arena, "%s/", decoded), "/./"));
    if (!request_rule_parse(&rule, arena, rule_text, &err))
        return;

    const char *method = rule.methods.count ? rule.methods.items[0] : "GET";
    for (enum path_reading way = 0; way < READING_COUNT; way++)
        REQUIRE(request_rule_matches(&rule, method, &path, way, false) ==
                matches_by_table(arena, &rule.path.segments[way], &path.segments[way]));
    if (!request_path_parse(&respelt, arena, percent_encode(arena, decoded, length, "/")))
        REQUIRE(request_rule_matches(&rule, method, &path, READING_SPLIT, false) ==
                request_rule_matches(&rule, method, &respelt, READING_SPLIT, false));
}
