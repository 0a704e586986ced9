/*
 * A name is read as words: GITHUB_PAT_WORK, npm_config_//host/:_authToken and signingPassword have
 * PAT, Token and Password in them. It is a secret's if one word says so, and its last word does not
 * say that it is only about one, as in DB_PASSWORD_FILE.
 */
#include "lib/credentials/names.h"

#include "lib/base/arena.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

/* Secrets that the words miss. */
static const char *const known_secrets[] = {
    /* Headers that carry a login. */
    "ANTHROPIC_CUSTOM_HEADERS",
    "OTEL_EXPORTER_OTLP_*HEADERS",
    /* Clouds and clusters. */
    "AWS_ACCESS_KEY_ID",
    "ARM_CLIENT_CERTIFICATE",
    "AZURE_STORAGE_CONNECTION_STRING",
    "KUBE*CONFIG_DATA*",
    "KUBE*CONFIG_B*64",
    /* A host's name follows, and may end in any word. */
    "TF_TOKEN_*",
    "BUNDLE_*__*",
    "BUNDLE_GEMS__*",
    /* Logins for registries. */
    "DOCKER_AUTH_CONFIG",
    "YARN_NPM_AUTH_IDENT",
    /* Sessions with Apple and Salesforce. */
    "FASTLANE_SESSION",
    "SFDX_AUTH_URL",
    /* Stores of secrets, unlocked. */
    "VAULT_SECRET_ID",
    "OP_SESSION*",
    "BW_SESSION",
    /* Whoever has the URL can post. */
    "SLACK_WEBHOOK*",
    "DISCORD_WEBHOOK*",
};

/* Harmless names that would be taken for secrets. */
static const char *const known_harmless[] = {
    "PASSWORD_STORE_*",        /* the settings of pass */
    "GIT_CONFIG_KEY_*",        /* git refuses to run without one that it was told of */
    "BASH_FUNC_*",             /* an exported function */
    "npm_package_*",           /* the fields of package.json */
    "NEXT_PUBLIC_*",           /* built into what every browser is sent */
    "EXPO_PUBLIC_*",           /* the same */
    "NUXT_PUBLIC_*",           /* the same */
    "STARSHIP_SESSION_KEY",    /* names a prompt's log file */
    "XDG_ACTIVATION_TOKEN",    /* lets a window take the focus */
    "XDG_SESSION_COOKIE",      /* ConsoleKit's name for a session */
    "AZURE_TOKEN_CREDENTIALS", /* chooses how to log in */
    "[BE]OS_TOKEN",            /* a tokenizer's */
    "PAD_TOKEN",               /* the same */
    "BUNDLE_MIRROR__*",        /* Bundler's settings, which are no logins */
    "BUNDLE_BUILD__*",
    "BUNDLE_LOCAL__*",
    "BUNDLE_GEM__*",
    "BUNDLE_PATH__*",
};

/* These count also at the end of a longer word, as in PGPASSWORD. */
#define ENDINGS                                                                                  \
    "TOKEN SECRET SECRETS PASSWORD PASSWORDS PASSWD PASSPHRASE CREDENTIAL CREDENTIALS APIKEY "   \
    "ACCESSKEY SECRETKEY PRIVATEKEY PRIVKEY AUTHKEY APPKEY MASTERKEY SSHPASS STOREPASS KEYPASS " \
    "DBPASS"
/* These have other senses at the start of a name: KEY_BINDINGS, PASS_THROUGH. */
#define LATER_WORDS "KEY KEYS PASS PWD PW PAT CREDS PSK"
/* These count only at its end: COMPOSER_AUTH, but not SSH_AUTH_SOCK. */
#define LAST_WORDS "KEY PASS AUTH AUTHORIZATION JWT BEARER COOKIE MNEMONIC"
/* Before KEY, these say that it opens nothing. */
#define OPEN_KEYS                                                                                  \
    "PUBLIC PUB PUBLISHABLE ANON SITE GPG PGP KMS HOST AUTHORIZED CACHE PROJECT ISSUE SPACE STEP " \
    "SORT PARTITION FOREIGN OBJECT IDEMPOTENCY HOT PREFIX MONITOR META TOGGLE COMP"
/* As the last word, these say that the value is a fact about a secret. */
#define DESCRIPTIONS                                                                              \
    "FILE FILES FILENAME PATH DIR DIRECTORY FOLDER LOCATION DESCRIPTOR FD SOCK SOCKET URL URI "   \
    "ENDPOINT HOST PORT ADDR PROTO TCP DOMAIN REGION ID IDS NAME NAMES ARN ALIAS FINGERPRINT "    \
    "USER USERNAME VAR COMMAND CMD HELPER PROVIDER PROVIDERS PROCESS PLUGIN BACKEND STORE VAULT " \
    "MANAGER SOURCE TYPE FORMAT ALGORITHM METHOD MODE VERSION PREFIX HEADER SCOPE SCOPES ISSUER " \
    "AUDIENCE POLICY PROMPT OPTIONS OPTS BINDINGS ENABLED DISABLED REQUIRED LENGTH SIZE BITS "    \
    "COUNT LIMIT BUDGET THRESHOLD ROUNDS TTL TIMEOUT INTERVAL LIFETIME EXPIRY EXPIRATION "        \
    "EXPIRES IN AT MS SECONDS MINUTES HOURS DAYS"
/* With one of these, a name that ends like a secret's may be a switch's. */
#define SWITCH_WORDS "USE NO SKIP ALLOW ENABLE DISABLE REQUIRE FORCE SHOW HIDE RANDOM AUTH"
#define SWITCH_VALUES "0 1 TRUE FALSE YES NO ON OFF NONE"
/* The last words of a name such as PIP_EXTRA_INDEX_URL, npm_config_registry or UV_DEFAULT_INDEX. */
#define INDEX_ENDINGS "INDEX INDEX_URL REGISTRY REGISTRY_URL REGISTRY_SERVER FIND_LINKS GOPROXY"

#define MATCHES(name, patterns) matches(name, patterns, COUNT_OF(patterns))

static bool matches(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if ((patterns[i][0] == name[0] || patterns[i][0] == '[') && !fnmatch(patterns[i], name, 0))
            return true;
    return false;
}

/* With `as_ending`, the word need only end in one of `words`. */
static bool is_among(const char *word, size_t length, const char *words, bool as_ending)
{
    int last = length ? toupper((unsigned char)word[length - 1]) : 0;

    /* Few words end in any one letter. */
    for (const char *end = words; last && (end = strchr(end, last));) {
        size_t size = 1;
        if (*++end && *end != ' ')
            continue;
        while (end - size > words && *(end - size - 1) != ' ')
            size++;
        if ((as_ending ? size <= length : size == length) &&
            !strncasecmp(word + length - size, end - size, size))
            return true;
    }
    return false;
}

bool credential_word_is(const char *word, size_t length, const char *words)
{
    return is_among(word, length, words, false);
}

/* Moves `word` to the next run of letters, and returns its length. camelCase is two words. */
static size_t next_word(const char **word)
{
    size_t length = 0;

    while (**word && !isalpha((unsigned char)**word))
        (*word)++;
    for (const unsigned char *at = (const unsigned char *)*word; isalpha(*at); at++, length++)
        if (length && isupper(*at) && islower(at[-1]))
            break;
    return length;
}

/* Base64 may start with a slash too, but has none of these other characters, and has capitals. */
static bool is_path(const char *value)
{
    return !strncmp(value, "~/", 2) || !strncmp(value, "./", 2) ||
           (value[0] == '/' && (strpbrk(value, "._-") ||
                                (strchr(value + 1, '/') &&
                                 !value[strspn(value, "/abcdefghijklmnopqrstuvwxyz0123456789")])));
}

static bool words_say_secret(const char *name, const char *value)
{
    const char *last = "";
    size_t last_length = 0;
    bool secret = false;
    bool ends_so = false;
    bool is_switch = credential_word_is(value, strnlen(value, sizeof("false")), SWITCH_VALUES);
    bool switches = false;
    size_t length;

    for (const char *word = name; (length = next_word(&word)); word += length) {
        const char *rest = word + length;
        ends_so = is_among(word, length, ENDINGS, true) ||
                  (last_length && credential_word_is(word, length, LATER_WORDS)) ||
                  (!next_word(&rest) && credential_word_is(word, length, LAST_WORDS));
        if (ends_so && credential_word_is(word, length, "KEY KEYS") &&
            credential_word_is(last, last_length, OPEN_KEYS))
            ends_so = false;
        secret |= ends_so;
        switches |= is_switch && credential_word_is(word, length, SWITCH_WORDS);
        last = word;
        last_length = length;
    }
    if (!secret || credential_word_is(last, last_length, DESCRIPTIONS))
        return false;
    if (switches || (is_switch && !ends_so))
        return false;
    return !is_path(value) || is_among(last, last_length, "PASSWORD PASS SECRET TOKEN", true);
}

bool credential_name_is_secret(const char *name, const char *value)
{
    return (MATCHES(name, known_secrets) || words_say_secret(name, value)) &&
           !MATCHES(name, known_harmless);
}

bool credential_name_is_index(const char *name)
{
    for (const char *at = name; *at; at++)
        if ((at == name || !isalnum((unsigned char)at[-1])) &&
            credential_word_is(at, strlen(at), INDEX_ENDINGS))
            return true;
    return false;
}
