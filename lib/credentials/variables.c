#include "lib/credentials/variables.h"

#include "lib/base/arena.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char *const built_in[] = {
    /* Model APIs and agents. */
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_AWS_API_KEY",
    "ANTHROPIC_BEDROCK_MANTLE_API_KEY",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "OPENAI_API_KEY",
    "AZURE_OPENAI_API_KEY",
    "CODEX_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "XAI_API_KEY",
    "MISTRAL_API_KEY",
    "GROQ_API_KEY",
    "OPENROUTER_API_KEY",
    "HF_TOKEN",
    "HUGGING_FACE_HUB_TOKEN",
    "COPILOT_GITHUB_TOKEN",
    /* Forges and their CI. */
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITLAB_TOKEN",
    "CI_JOB_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "SSH_SIGNING_KEY",
    /* Clouds. */
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_SECURITY_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_CREDENTIALS",
    "CLOUDSDK_AUTH_ACCESS_TOKEN",
    "AZURE_CLIENT_SECRET",
    "AZURE_CLIENT_CERTIFICATE_PATH",
    "ARM_CLIENT_SECRET",
    "CLOUDFLARE_API_TOKEN",
    "DIGITALOCEAN_ACCESS_TOKEN",
    "HEROKU_API_KEY",
    "VERCEL_TOKEN",
    "NETLIFY_AUTH_TOKEN",
    "VAULT_TOKEN",
    "OP_SERVICE_ACCOUNT_TOKEN",
    /* Package registries. */
    "NPM_TOKEN",
    "NODE_AUTH_TOKEN",
    "YARN_NPM_AUTH_TOKEN",
    "TWINE_PASSWORD",
    "PYPI_TOKEN",
    "UV_PUBLISH_TOKEN",
    "CARGO_REGISTRY_TOKEN",
    "GEM_HOST_API_KEY",
    "DOCKER_PASSWORD",
    "DOCKER_AUTH_CONFIG",
    /* Databases and other services. */
    "PGPASSWORD",
    "MYSQL_PWD",
    "SLACK_TOKEN",
    "SLACK_BOT_TOKEN",
    "STRIPE_API_KEY",
    "STRIPE_SECRET_KEY",
    "SENTRY_AUTH_TOKEN",
    "OTEL_EXPORTER_OTLP_HEADERS",
    "OTEL_EXPORTER_OTLP_LOGS_HEADERS",
    "OTEL_EXPORTER_OTLP_METRICS_HEADERS",
    "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
};

/* What scrub mode removes besides the names with a telling word. */
static const char *const scrubbed[] = {
    "ANTHROPIC_CUSTOM_HEADERS",
    "CLAUDE_CONFIG_DIR",
    "OTEL_EXPORTER_OTLP_HEADERS",
    "OTEL_EXPORTER_OTLP_LOGS_HEADERS",
    "OTEL_EXPORTER_OTLP_METRICS_HEADERS",
    "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
    "AZURE_CLIENT_CERTIFICATE_PATH",
    "ACTIONS_RUNTIME_URL",
    "ALL_INPUTS",
};

/* Scrub mode leaves these, without which gh and the way to the network would stop working. */
static const char *const spared[] = {
    "GITHUB_TOKEN", "GH_TOKEN",    "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN",
    "HTTP_PROXY",   "HTTPS_PROXY", "GIT_CONFIG_COUNT",
};

static const char *const telling_words[] = {
    "TOKEN",       "PASS", "PASSWD", "PASSWORD",   "SECRET",    "SECRETS", "CREDENTIAL",
    "CREDENTIALS", "KEY",  "APIKEY", "PRIVATEKEY", "ACCESSKEY", "AUTH",
};

/* The last words of a name such as PIP_EXTRA_INDEX_URL, npm_config_registry or UV_DEFAULT_INDEX. */
static const char *const index_endings[] = {
    "INDEX", "INDEX_URL", "REGISTRY", "REGISTRY_URL", "REGISTRY_SERVER", "FIND_LINKS", "GOPROXY",
};

#define IS_ONE_OF(list, compare, name, length) \
    is_one_of(list, COUNT_OF(list), compare, name, length)

static bool is_one_of(const char *const *list, size_t count,
                      int (*compare)(const char *, const char *, size_t), const char *name,
                      size_t length)
{
    for (size_t i = 0; length && i < count; i++)
        if ((list[i][0] | ' ') == (name[0] | ' ') && !compare(list[i], name, length) &&
            !list[i][length])
            return true;
    return false;
}

static bool starts_with(const char *name, size_t length, const char *prefix)
{
    return length >= strlen(prefix) && !strncmp(name, prefix, strlen(prefix));
}

bool credential_name_is_built_in(const char *name, size_t length)
{
    return IS_ONE_OF(built_in, strncmp, name, length);
}

bool credential_name_is_index(const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if ((!i || name[i - 1] == '_') &&
            IS_ONE_OF(index_endings, strncasecmp, name + i, length - i))
            return true;
    return false;
}

/*
 * The length of the user info, with its "@", in the URL whose "://" ends at `start`. People leave
 * "@", "#" and "/" unescaped in passwords, so a colon that no port follows reaches to a later "@".
 */
static size_t user_info_length(const char *start)
{
    size_t authority = strcspn(start, "/?# \t\r\n\"");
    const char *at = memrchr(start, '@', authority);
    const char *colon = memchr(start, ':', authority);

    if (!at && colon && start[0] != '[') {
        const char *after = colon + 1 + strspn(colon + 1, "0123456789");
        if (after < start + authority && !strchr(",;|", *after))
            at = memchr(after, '@', strcspn(after, ": \t\r\n\""));
    }
    return at ? (size_t)(at - start) + 1 : 0;
}

const char *credential_find_url_password(const char *value, size_t *length)
{
    while ((value = strstr(value, "://"))) {
        value += strlen("://");
        size_t info = user_info_length(value);
        const char *colon = memchr(value, ':', info);
        *length = colon ? (size_t)(value + info - colon) - strlen(":@") : 0;
        if (*length)
            return colon + 1;
    }
    return NULL;
}

bool credential_has_url_password(const char *value)
{
    size_t length;

    return credential_find_url_password(value, &length) != NULL;
}

void credential_strip_user_info(char *out, const char *value)
{
    for (const char *mark; (mark = strstr(value, "://"));) {
        const char *info = mark + strlen("://");
        const char *rest = info + user_info_length(info);
        size_t kept = (size_t)(info - value);
        out = (char *)memmove(out, value, kept) + kept;
        value = rest;
    }
    memmove(out, value, strlen(value) + 1);
}

static bool has_telling_word(const char *name, size_t length)
{
    for (size_t start = 0, end = 0; end <= length; end++) {
        if (end < length && name[end] != '_')
            continue;
        if (IS_ONE_OF(telling_words, strncasecmp, name + start, end - start))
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
    size_t input = starts_with(name, length, "INPUT_") ? strlen("INPUT_") : 0;

    if (IS_ONE_OF(spared, strncasecmp, name, length) ||
        starts_with(name, length, "GIT_CONFIG_KEY_") ||
        starts_with(name, length, "GIT_CONFIG_VALUE_"))
        return false;
    return has_telling_word(name, length) ||
           IS_ONE_OF(scrubbed, strncmp, name + input, length - input) ||
           credential_has_url_password(value) || has_jwt(value) ||
           (strstr(value, "-----BEGIN ") && strstr(value, "PRIVATE KEY"));
}

/* Each makes a loader, libc or a shell run or read what it names, before any sandbox is there. */
static const char *const loader_patterns[] = {
    "LD_*",        "GCONV_PATH", "GLIBC_TUNABLES", "LOCPATH",  "NLSPATH",
    "HOSTALIASES", "MALLOC_*",   "GETCONF_DIR",    "BASH_ENV", "ENV",
    "BASH_FUNC_*", "SHELLOPTS",  "BASHOPTS",       "PS4",      "ZDOTDIR",
};

const char *credential_loader_pattern(size_t index)
{
    return index < COUNT_OF(loader_patterns) ? loader_patterns[index] : NULL;
}
