/* Has the programs inside trust the proxy's certificate authority, beside all that they did. */
#include "lib/base/path.h"
#include "lib/plan/masks.h"
#include "lib/plan/parts.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define CERTIFICATE_START "-----BEGIN CERTIFICATE-----"
#define CERTIFICATE_END "-----END CERTIFICATE-----"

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

/* Only certificates: such a file may also hold a key, and may be one that is hidden inside. */
static void add_certificates(struct arena *arena, string_list *certificates, const char *text)
{
    for (const char *end; (text = strstr(text, CERTIFICATE_START)) &&
                          (end = strstr(text + strlen(CERTIFICATE_START), "-----"));
         text = end)
        if (!strncmp(end, CERTIFICATE_END, strlen(CERTIFICATE_END)))
            VEC_PUSH(arena, certificates,
                     arena_strndup(arena, text, (size_t)(end - text) + strlen(CERTIFICATE_END)));
}

static void add_file(struct builder *builder, string_list *seen, const char *path)
{
    if (!path || !builder_first_time(builder, seen, path))
        return;
    const char *text = builder_read(
        builder, path_join(builder->arena, builder->caller->folder, path), PROXY_FILE_LIMIT, NULL);
    if (text)
        add_certificates(builder->arena, &builder->masking->roots, text);
}

static void read_roots(struct builder *builder)
{
    struct masking *masking = builder->masking;
    string_list seen = {0};

    if (!builder->policy->tls_terminate.on)
        return;
    for (size_t i = 0; !masking->system_bundle && i < COUNT_OF(system_bundles); i++)
        if (builder_access(builder, system_bundles[i], R_OK))
            masking->system_bundle = system_bundles[i];
    add_file(builder, &seen, masking->system_bundle);
    /* Hosts that are not intercepted show their own certificates. */
    VEC_EACH (entry, &builder->policy->tls.extra_ca_certs)
        add_file(builder, &seen, entries_locate(builder, entry->text, &entry->origin));
    for (size_t i = 0; i < COUNT_OF(bundle_variables); i++)
        add_file(builder, &seen, builder_variable(builder, bundle_variables[i]));
    java_store_add(&masking->java_store, builder->arena, &masking->roots);
}

void trust_add_files(struct builder *builder)
{
    const char *authority = masks_answer(builder, VALUE_CA, "");
    struct masking *masking = builder->masking;
    struct arena *arena = builder->arena;
    string_list bundle = {0};
    struct resolved found;

    if (!authority)
        return;
    read_roots(builder);
    /* The copy is for programs that read no variable, such as wget, and for `env -i`. */
    if (masking->system_bundle && builder_try_resolve(builder, &found, masking->system_bundle))
        builder_add(builder, (struct rule){.kind = RULE_COPY,
                                           .path = found.path,
                                           .text = arena_printf(arena, "\n%s", authority)});
    add_certificates(arena, &bundle, authority);
    java_store_add(&masking->java_store, arena, &bundle);
    VEC_EACH (root, &masking->roots)
        VEC_PUSH(arena, &bundle, *root);
    builder_add_own(builder, TRUST_BUNDLE, STEP_FILE, builder_join_lines(builder, &bundle));
    builder_add_own(builder, TRUST_JAVA_STORE, STEP_FILE, masking->java_store.bytes);
    masking->intercepts = true;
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
