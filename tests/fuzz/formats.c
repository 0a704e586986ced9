/* The cleaning of tools' settings that mix logins with what commands need. */
#include "tests/fuzz/fuzz.h"

#include "lib/plan/formats.h"
#include "lib/plan/logins.h"

#define MARK "\x7f"
#define SECRET "sesame" MARK "0123456789"

static const char *clean_plain(struct arena *arena, const char *text)
{
    return logins_remove(arena, text, false);
}

static const char *clean_conda(struct arena *arena, const char *text)
{
    return logins_remove(arena, text, true);
}

/* The input goes between `head` and `tail`. Two line ends get out of a continued line. */
static const struct format {
    const char *(*clean)(struct arena *arena, const char *text);
    const char *head;
    const char *tail;
} formats[] = {
    {formats_clean_npmrc, "", "\n//registry.test/:_authToken=" SECRET "\n"},
    {formats_clean_properties, "", "\n\nossrhPassword=" SECRET "\n"},
    {formats_clean_yaml, "", "\nnpmAuthToken: " SECRET "\n"},
    {formats_clean_toml, "", "\n[registry]\ntoken = \"" SECRET "\"\n"},
    {formats_clean_xml, "<settings><servers>",
     "<server><password>" SECRET "</password></server></servers></settings>"},
    {clean_plain, "", "\nindex-url = https://me:" SECRET "@registry.test/\n"},
    {clean_conda, "", "\n  - https://registry.test/t/" SECRET "/main\n"},
    {logins_remove_from_git, "", "\n\n[remote \"a\"]\nurl = https://me:" SECRET "@git.test/\n"},
};

/* Nothing before a login keeps it in sight. */
FUZZ(formats)
{
    const struct format *format = &INPUT_WORD(input, formats);
    const char *text = input_text(input);
    const char *cleaned = format->clean(
        input->arena, arena_printf(input->arena, "%s%s%s", format->head, text, format->tail));

    REQUIRE(cleaned || *text);
    REQUIRE(!cleaned || strstr(text, MARK) || !strstr(cleaned, MARK));
    /* A file may also end anywhere. */
    format->clean(input->arena, text);
}
