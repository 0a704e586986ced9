/* The built-in list of files that hold credentials. */
#include "lib/plan/known_names.h"
#include "lib/plan/parts.h"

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

const char *credentials_file_name(size_t index)
{
    return index < COUNT_OF(secret_files) ? secret_files[index] : NULL;
}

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
