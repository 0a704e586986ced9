/* What CLAUDE_CODE_SUBPROCESS_ENV_SCRUB removes. */
#include "lib/credentials/names.h"
#include "lib/credentials/variables.h"

#include "lib/base/text.h"

#include <ctype.h>
#include <string.h>

/* What scrub mode removes besides the names with a telling word. */
#define SCRUBBED                                                                            \
    "ANTHROPIC_CUSTOM_HEADERS CLAUDE_CONFIG_DIR OTEL_EXPORTER_OTLP_HEADERS "                \
    "OTEL_EXPORTER_OTLP_LOGS_HEADERS OTEL_EXPORTER_OTLP_METRICS_HEADERS "                   \
    "OTEL_EXPORTER_OTLP_TRACES_HEADERS AZURE_CLIENT_CERTIFICATE_PATH GOOGLE_CLOUD_PROJECT " \
    "ACTIONS_RUNTIME_URL ALL_INPUTS"
/* Scrub mode leaves these, without which gh and the way to the network would stop working. */
#define SPARED                                                                                  \
    "GITHUB_TOKEN GH_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN HTTP_PROXY HTTPS_PROXY " \
    "GIT_CONFIG_COUNT"
#define TELLING_WORDS                                                                         \
    "TOKEN PASS PASSWD PASSWORD SECRET SECRETS CREDENTIAL CREDENTIALS KEY APIKEY PRIVATEKEY " \
    "ACCESSKEY AUTH"

static bool has_telling_word(const char *name, size_t length)
{
    for (size_t start = 0, end = 0; end <= length; end++) {
        if (end < length && name[end] != '_')
            continue;
        if (credential_word_is(name + start, end - start, TELLING_WORDS))
            return true;
        start = end + 1;
    }
    return false;
}

static const char *skip_base64url(const char *text)
{
    while (isalnum((unsigned char)*text) || *text == '-' || *text == '_')
        text++;
    return text;
}

/* "eyJ" is how base64 starts a JSON object. */
static bool has_jwt(const char *value)
{
    while ((value = strstr(value, "eyJ"))) {
        value = skip_base64url(value);
        if (!strncmp(value, ".eyJ", strlen(".eyJ")) && *skip_base64url(value + 1) == '.')
            return true;
    }
    return false;
}

bool credential_looks_secret(const char *name, size_t length, const char *value)
{
    size_t input = text_starts_with(name, "INPUT_") ? strlen("INPUT_") : 0;

    if (credential_word_is(name, length, SPARED) || text_starts_with(name, "GIT_CONFIG_KEY_") ||
        text_starts_with(name, "GIT_CONFIG_VALUE_"))
        return false;
    return has_telling_word(name, length) ||
           credential_word_is(name + input, length - input, SCRUBBED) ||
           credential_find_url_password(value, &(size_t){0}) || has_jwt(value) ||
           credential_has_private_key(value);
}
