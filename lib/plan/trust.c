/* Has the programs inside trust the proxy's certificate authority, beside all that they did. */
#include "lib/base/path.h"
#include "lib/plan/masks.h"
#include "lib/plan/parts.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* The first that exists is the system's. */
static const char *const system_bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt", /* Debian, Arch */
    "/etc/pki/tls/certs/ca-bundle.crt",   /* Fedora */
    "/etc/ssl/ca-bundle.pem",             /* openSUSE */
    "/etc/ssl/cert.pem",                  /* Alpine */
};

static const char *const bundle_variables[] = {
    "SSL_CERT_FILE", /* OpenSSL, and so Python and Ruby; Go; rustls */
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
    "CARGO_HTTP_CAINFO",
    "AWS_CA_BUNDLE",
    "DENO_CERT",
    "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "NIX_SSL_CERT_FILE",
};

/* Whoever could write one of these would choose whom the proxy trusts with its secrets. */
static void gather_file(struct builder *builder, enum proxy_value kind,
                        const struct policy_text *entry)
{
    const char *reason =
        arena_printf(builder->arena, "network.tlsTerminate names it (%s)", entry->origin.source);
    const char *path = entries_locate(builder, entry->text, &entry->origin);
    bool daemons = builder->policy->enrolled && entry->origin.scope == SCOPE_MANAGED;
    size_t length;

    builder_restrict(builder,
                     (struct rule){.kind = kind == VALUE_CA_KEY ? RULE_HIDE_FORCED : RULE_RO_FORCED,
                                   .path = path,
                                   .reason = reason});
    if (daemons || builder->caller->dry_run)
        return;
    const char *text = builder_read(builder, path, PROXY_FILE_LIMIT, &length);
    if (text)
        masks_give(builder, kind, path, text, length);
    else if (kind != VALUE_ROOTS || (errno != ENOENT && errno != EINVAL))
        builder_fail(builder, "cannot read %s for network.tlsTerminate (%s): %m", path,
                     entry->origin.source);
}

void trust_gather(struct builder *builder)
{
    const struct policy *policy = builder->policy;

    if (!policy->tls_terminate.on)
        return;
    if (policy->tls.ca_cert.text && policy->tls.ca_key.text) {
        gather_file(builder, VALUE_CA, &policy->tls.ca_cert);
        gather_file(builder, VALUE_CA_KEY, &policy->tls.ca_key);
    }
    VEC_EACH (entry, &policy->tls.extra_ca_certs)
        gather_file(builder, VALUE_ROOTS, entry);
}

/* Each file is read only once. Returns NULL the second time, as for one that is unreadable. */
static const char *read_once(struct builder *builder, string_list *seen, const char *path)
{
    if (!path || !builder_first_time(builder, seen, path))
        return NULL;
    return builder_read(builder, path_join(builder->arena, builder->caller->folder, path),
                        PROXY_FILE_LIMIT, NULL);
}

/* Hosts that are not intercepted show their own certificates, whose roots must stay trusted. */
static const char *list_beside_system(struct builder *builder, string_list *seen,
                                      const char *authority)
{
    string_list paths = {0};
    string_list certificates = {0};

    VEC_EACH (entry, &builder->policy->tls.extra_ca_certs)
        VEC_PUSH(builder->arena, &paths, entries_locate(builder, entry->text, &entry->origin));
    for (size_t i = 0; i < COUNT_OF(bundle_variables); i++)
        VEC_PUSH(builder->arena, &paths, builder_variable(builder, bundle_variables[i]));
    trust_find_certificates(&certificates, builder->arena, authority);
    VEC_EACH (path, &paths)
        trust_find_certificates(&certificates, builder->arena,
                                read_once(builder, seen, *path) ?: "");
    return builder_join_lines(builder, &certificates);
}

void trust_add_files(struct builder *builder)
{
    const char *authority = masks_answer(builder, VALUE_CA, "");
    const char *system = NULL;
    string_list seen = {0};
    struct resolved found = {0};

    if (!authority)
        return;
    for (size_t i = 0; !system && i < COUNT_OF(system_bundles); i++)
        if (builder_access(builder, system_bundles[i], R_OK))
            system = system_bundles[i];
    /* Reading it has a kept plan depend on its content. */
    bool has_system =
        read_once(builder, &seen, system) && builder_try_resolve(builder, &found, system);
    /* The copy is for programs that read no variable, such as wget, and for `env -i`. */
    if (has_system)
        builder_add(builder,
                    (struct rule){.kind = RULE_COPY,
                                  .path = found.path,
                                  .text = arena_printf(builder->arena, "\n%s", authority)});
    const char *recipe = trust_recipe(builder->arena, list_beside_system(builder, &seen, authority),
                                      has_system ? found.path : NULL, &found.info);
    builder_add_own(builder, TRUST_BUNDLE, STEP_FILE, recipe);
    builder_add_own(builder, TRUST_JAVA_STORE, STEP_FILE, recipe);
    builder->masking->intercepts = true;
}

void trust_set_forms(struct builder *builder)
{
    struct step *steps = builder->plan->steps.items;

    if (!builder->masking || !builder->masking->intercepts)
        return;
    steps[plan_step_at(builder->plan, TRUST_BUNDLE) - steps].trust = TRUST_PEM;
    steps[plan_step_at(builder->plan, TRUST_JAVA_STORE) - steps].trust = TRUST_JAVA;
}

void trust_set_variables(struct builder *builder)
{
    if (!builder->masking->intercepts)
        return;
    const char *options = builder_passed(builder, "JAVA_TOOL_OPTIONS");
    for (size_t i = 0; i < COUNT_OF(bundle_variables); i++)
        builder_set(builder, bundle_variables[i], TRUST_BUNDLE);
    /* Java reads no proxy variable either. The caller's options come later, and so win. */
    builder_set(builder, "JAVA_TOOL_OPTIONS",
                arena_printf(builder->arena,
                             "-Djavax.net.ssl.trustStore=" TRUST_JAVA_STORE
                             " -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%d%s%s",
                             PLAN_HTTP_PORT, options ? " " : "", options ? options : ""));
}
