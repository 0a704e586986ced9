/* The cleaning of start-up files and settings, some of which a command can write. */
#include "tests/fuzz/fuzz.h"

#include "lib/startup/cleaner.h"

#include <json-c/json.h>

static void follow(void *owner, const char *path, enum startup_format format, bool untrusted)
{
    (void)owner, (void)format, (void)untrusted;
    REQUIRE(path[0] == '/');
}

/* What a command would be shown. */
static const char *clean(struct arena *arena, enum startup_format format, const char *text)
{
    static const struct policy policy = {.default_credentials.on = true};
    static const string_list environment;
    struct cleaner cleaner;
    struct cleaning cleaning = {&cleaner, {"/nonexistent/rc", true}, .format = format};

    cleaner_start(&cleaner,
                  (struct expander){arena, &policy, &environment, .home = "/nonexistent"});
    cleaner.follow = follow;
    cleaner_read(&cleaning, text, strlen(text));
    const char *cleaned = cleaner_finish(&cleaning);
    return !cleaned ? text : cleaning.flaw ? "" : cleaned;
}

static bool is_json(const char *text)
{
    json_tokener *tokener = json_tokener_new();

    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object_put(json_tokener_parse_ex(tokener, text, (int)strlen(text) + 1));
    bool valid = json_tokener_get_error(tokener) == json_tokener_success;
    json_tokener_free(tokener);
    return valid;
}

/* Nothing before an assignment keeps its value in sight, and JSON stays JSON. */
FUZZ(startup)
{
    struct arena *arena = input->arena;
    const char *text = input_text(input);
    const char *secret = "\x7f\x7f";

    for (enum startup_format format = FORMAT_SHELL; format < FORMAT_JSON; format++)
        REQUIRE(strchr(text, *secret) ||
                !strstr(clean(arena, format,
                              arena_printf(arena, "%s\n\n\nexport A_KEY=%s\n", text, secret)),
                        secret));
    const char *cleaned = clean(arena, FORMAT_JSON, text);
    /* json-c takes single quotes even when it is strict. */
    REQUIRE(!is_json(text) || strchr(text, '\'') || !*cleaned || is_json(cleaned));
}
