#include "proxy/tls/ca.h"

#include "proxy/memory.h"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum {
    BACKDATED_SECONDS = 60 * 60, /* so that a clock that is set back a little does no harm */
    SERIAL_SIZE = 16,
    POINT_SIZE = 65, /* a public key of P-256 */
};

struct extension {
    int nid;
    const char *value;
};

/* What a certificate says. */
struct subject {
    const char *common_name; /* may be NULL */
    EVP_PKEY *key;
    int days;
    const struct extension *extensions;
    size_t extension_count;
};

static EVP_PKEY *make_key(void)
{
    return EVP_EC_gen("P-256");
}

static bool set_serial(X509 *certificate)
{
    unsigned char serial[SERIAL_SIZE];

    if (getrandom(serial, sizeof(serial), 0) != sizeof(serial))
        return false;
    serial[0] = (serial[0] & 0x3f) | 0x40; /* positive, with no leading zero */
    return ASN1_STRING_set(X509_get_serialNumber(certificate), serial, sizeof(serial));
}

/* X509_set_pubkey would set up all of OpenSSL's encoders and decoders, at every start. */
static bool set_key(X509 *certificate, const EVP_PKEY *key)
{
    unsigned char *point = memory_require(OPENSSL_malloc(POINT_SIZE));
    size_t size;

    if (EVP_PKEY_get_octet_string_param(key, OSSL_PKEY_PARAM_PUB_KEY, point, POINT_SIZE, &size) &&
        X509_PUBKEY_set0_param(X509_get_X509_PUBKEY(certificate),
                               OBJ_nid2obj(NID_X9_62_id_ecPublicKey), V_ASN1_OBJECT,
                               OBJ_nid2obj(NID_X9_62_prime256v1), point, (int)size))
        return true;
    OPENSSL_free(point);
    return false;
}

static bool add_name(X509 *certificate, int nid, const char *text)
{
    return !text ||
           X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), nid, MBSTRING_ASC,
                                      (const unsigned char *)text, -1, -1, 0);
}

static bool add_extensions(X509 *certificate, X509 *issuer, const struct subject *subject)
{
    X509V3_CTX context;

    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    for (size_t i = 0; i < subject->extension_count; i++) {
        const struct extension *wanted = &subject->extensions[i];
        X509_EXTENSION *made = X509V3_EXT_nconf_nid(NULL, &context, wanted->nid, wanted->value);
        bool added = made && X509_add_ext(certificate, made, -1);
        X509_EXTENSION_free(made);
        if (!added)
            return false;
    }
    return true;
}

/* With no issuer, it signs itself. Returns NULL on failure. */
static X509 *certify(const struct subject *subject, X509 *issuer, EVP_PKEY *issuer_key)
{
    X509 *made = memory_require(X509_new());

    if (!issuer)
        issuer = made;
    /* With no digest named, the key's default is used: SHA-256, or none for Ed25519. */
    if (subject->key && X509_set_version(made, X509_VERSION_3) && set_serial(made) &&
        add_name(made, NID_organizationName, "sbxsh") &&
        add_name(made, NID_commonName, subject->common_name) &&
        X509_set_issuer_name(made, X509_get_subject_name(issuer)) &&
        X509_gmtime_adj(X509_getm_notBefore(made), -BACKDATED_SECONDS) &&
        X509_time_adj_ex(X509_getm_notAfter(made), subject->days, 0, NULL) &&
        set_key(made, subject->key) && add_extensions(made, issuer, subject) &&
        X509_sign(made, issuer_key, NULL))
        return made;
    X509_free(made);
    return NULL;
}

static bool report_library(struct error *err, const char *what)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());

    ERR_clear_error();
    return error_set(err, "cannot make %s: %s", what, reason ? reason : "OpenSSL failed");
}

bool ca_generate(struct ca *ca, struct error *err)
{
    static const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
        {NID_key_usage, "critical,keyCertSign,cRLSign"},
        {NID_subject_key_identifier, "hash"},
    };
    char name[sizeof("sbxsh session CA 12345678")];

    /* Clients find an issuer by its name, and may have saved that of another session. */
    snprintf(name, sizeof(name), "sbxsh session CA %08x", arc4random());
    ca->key = make_key();
    X509 *certificate = certify(
        &(struct subject){name, ca->key, CA_DAYS, extensions, COUNT_OF(extensions)}, NULL, ca->key);
    if (!certificate)
        return report_library(err, "a certificate authority");
    ca->chain = memory_require(sk_X509_new_reserve(NULL, 1));
    sk_X509_push(ca->chain, certificate);
    ca->pem = pem_write_certificates(ca->chain);
    return true;
}

static bool check_dates(const struct ca *ca, struct error *err)
{
    const X509 *own = sk_X509_value(ca->chain, 0);

    if (X509_cmp_current_time(X509_get0_notAfter(own)) <= 0)
        return error_set(err, "the certificate authority has expired");
    if (X509_cmp_current_time(X509_get0_notBefore(own)) >= 0)
        return error_set(err, "the certificate authority is not valid yet");
    return true;
}

bool ca_load(struct ca *ca, const char *certificate_pem, const char *key_pem, struct error *err)
{
    ca->chain = pem_read_certificates(certificate_pem, err);
    if (!ca->chain)
        return error_set(err, "cannot use caCertPath: %s", err->text);
    ca->key = pem_read_key(key_pem, err);
    if (!ca->key)
        return error_set(err, "cannot use caKeyPath: %s", err->text);

    X509 *own = sk_X509_value(ca->chain, 0);
    if (X509_check_private_key(own, ca->key) != 1) {
        ERR_clear_error();
        return error_set(err, "caKeyPath is not the key of the first certificate in caCertPath");
    }
    if (X509_check_ca(own) != 1)
        return error_set(err, "cannot use caCertPath: it may not sign certificates; it needs "
                              "basicConstraints CA:TRUE and keyUsage keyCertSign");
    if (!check_dates(ca, err))
        return error_set(err, "cannot use caCertPath: %s", err->text);
    ca->pem = pem_write_certificates(ca->chain);
    return true;
}

void ca_free(struct ca *ca)
{
    certificate_list_free(ca->chain);
    EVP_PKEY_free(ca->key);
    EVP_PKEY_free(ca->leaf_key);
    free(ca->pem);
    *ca = (struct ca){0};
}

X509 *ca_issue(struct ca *ca, const struct host_target *host, struct error *err)
{
    char alternative[sizeof("DNS:") + HOST_NAME_LIMIT];
    const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_subject_alt_name, alternative},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid,issuer"},
    };

    if (!check_dates(ca, err))
        return NULL;
    /* A canonical host holds no comma, which would start a second name. */
    snprintf(alternative, sizeof(alternative), "%s:%s", host->is_address ? "IP" : "DNS",
             host->name);
    if (!ca->leaf_key)
        ca->leaf_key = make_key();
    const char *name = strlen(host->name) <= ub_common_name ? host->name : NULL;
    X509 *made =
        certify(&(struct subject){name, ca->leaf_key, LEAF_DAYS, extensions, COUNT_OF(extensions)},
                sk_X509_value(ca->chain, 0), ca->key);
    /* Only a certificate that was read from bytes knows its key; see set_key. */
    X509 *leaf = made ? X509_dup(made) : NULL;
    X509_free(made);
    if (!leaf)
        report_library(err, "a certificate");
    return leaf;
}
