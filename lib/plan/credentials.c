/* The built-in list of credentials, and policy's entries for variables. */
#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/plan/parts.h"

#include <fnmatch.h>
#include <string.h>

/* Below the home folder. */
static const char *const secret_files[] = {
    /* Keys and password stores. */
    ".ssh",
    ".gnupg",
    ".password-store",
    ".local/share/keyrings",
    ".vault-token",
    ".config/op",
    ".config/sops/age",
    /* Logins for git, forges, and anything over HTTP. */
    ".netrc",
    ".git-credentials",
    ".config/git/credentials",
    ".config/gh/hosts.yml",
    ".config/hub",
    ".config/glab-cli",
    /* Clouds, clusters and containers. */
    ".aws",
    ".azure",
    ".config/gcloud",
    ".boto",
    ".s3cfg",
    ".oci",
    ".config/doctl",
    ".config/rclone",
    ".kube",
    ".docker/config.json",
    ".config/containers/auth.json",
    ".terraformrc",
    ".terraform.d/credentials.tfrc.json",
    /* Tokens for package registries. */
    ".npmrc",
    ".yarnrc.yml",
    ".pypirc",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".m2/settings.xml",
    ".m2/settings-security.xml",
    ".config/composer/auth.json",
    ".cache/huggingface/token",
    /* Passwords for databases. */
    ".pgpass",
    ".my.cnf",
    ".mylogin.cnf",
    /* The agents' own logins. */
    ".claude/.credentials.json",
    ".claude.json",
    ".codex/auth.json",
    ".copilot/config.json",
    ".config/github-copilot",
    ".gemini/oauth_creds.json",
    /* Browsers' cookies and saved passwords. */
    ".mozilla",
    ".config/google-chrome",
    ".config/chromium",
    /* Secrets that were once typed on a command line. */
    ".bash_history",
    ".zsh_history",
};

static const char *const secret_variables[] = {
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

void credentials_hide_files(struct builder *builder)
{
    struct rule rule = {.kind = RULE_HIDE,
                        .reason =
                            "it is on the built-in list of credentials (credentials.defaults)"};

    if (!builder->policy->default_credentials.on)
        return;
    for (size_t i = 0; i < COUNT_OF(secret_files); i++) {
        string_list paths = builder_home_paths(builder, secret_files[i]);
        VEC_EACH (path, &paths) {
            rule.path = *path;
            builder_restrict(builder, rule);
        }
    }
}

static void remove_matching(struct builder *builder, const char *pattern)
{
    string_list *variables = &builder->plan->environment;
    size_t kept = 0;

    VEC_EACH (entry, variables)
        if (fnmatch(pattern, arena_strndup(builder->arena, *entry, strcspn(*entry, "=")), 0) != 0)
            variables->items[kept++] = *entry;
    variables->count = kept;
}

void credentials_remove_variables(struct builder *builder)
{
    const struct policy *policy = builder->policy;
    string_list *variables = &builder->plan->environment;

    if (policy->default_credentials.on)
        for (size_t i = 0; i < COUNT_OF(secret_variables); i++)
            variables_unset(variables, secret_variables[i]);
    VEC_EACH (name, &policy->denied_variables)
        variables_unset(variables, name->text);
    VEC_EACH (pattern, &policy->scrub)
        remove_matching(builder, pattern->text);
}
