#include "proxy/mask/trust.h"

#include "lib/base/io.h"
#include "proxy/tls/tls.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHANGE_LIMIT = 64 /* a `struct tls` is never freed, as connections may still use it */
};

static struct tls *take_over(struct arena *arena, int earlier, struct error *err)
{
    char text[PIPE_BUF + 1] = "";
    struct stat info;
    AUTO_CLOSE int reader = -1;

    if (fstat(earlier, &info) == 0 && S_ISFIFO(info.st_mode))
        reader = open(arena_printf(arena, "/proc/self/fd/%d", earlier),
                      O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (reader < 0 || read(reader, text, PIPE_BUF) <= 0) {
        error_format(err, ERROR_FAULT, "cannot take over the last proxy's certificate authority");
        return NULL;
    }
    struct tls *tls = tls_new_given_ca(text, text, err);
    explicit_bzero(text, sizeof(text));
    return tls;
}

static struct tls *take_given(const struct given_value *certificate, const struct given_value *key,
                              struct error *err)
{
    struct tls *tls = tls_new_given_ca(certificate->bytes, key->bytes, err);

    if (!tls)
        error_format(err, ERROR_FAULT, "cannot use %s with %s for network.tlsTerminate: %s",
                     certificate->name, key->name, err->text);
    return tls;
}

static struct tls *take_own(struct trust *trust, struct error *err)
{
    AUTO_CLOSE int kept = trust->own ? trust_keep(trust->own) : io_take(&trust->earlier);

    return trust->own = trust->own || kept >= 0 ? take_over(&trust->arena, kept, err)
                                                : tls_new_session_ca(err);
}

static struct tls *make(struct trust *trust, struct error *err)
{
    const struct given_value *certificate = values_find(&trust->given, VALUE_CA, NULL);
    const struct given_value *key = values_find(&trust->given, VALUE_CA_KEY, NULL);
    struct tls *tls = certificate && key ? take_given(certificate, key, err) : take_own(trust, err);

    VEC_EACH (value, &trust->given) {
        if (tls && value->kind == VALUE_ROOTS && !tls_add_roots(tls, value->bytes, err)) {
            error_format(err, ERROR_FAULT, "cannot use %s in extraCaCertPaths: %s", value->name,
                         err->text);
            return NULL;
        }
    }
    return tls;
}

bool trust_update(struct trust *trust, struct proxy *proxy, struct error *err)
{
    bool is_on = proxy->policy.tls_terminate.on;
    struct arena arena = {0};
    given_values given = {0};

    VEC_EACH (value, &proxy->values)
        if (is_on && value->kind >= VALUE_CA && value->kind <= VALUE_ROOTS)
            VEC_PUSH(&arena, &given, values_copy(&arena, value));
    bool is_current = is_on == (proxy->tls != NULL) && values_all_equal(&given, &trust->given);
    arena_free(&trust->arena);
    trust->arena = arena;
    trust->given = given;
    if (is_current)
        return true;
    if (++proxy->trust_changes > CHANGE_LIMIT)
        return error_set(err, "network.tlsTerminate has changed too often for one proxy");
    proxy->tls = is_on ? make(trust, err) : NULL;
    return proxy->tls || !is_on;
}

struct tls *trust_of_origins(struct proxy *proxy)
{
    if (!proxy->tls && !proxy->client_tls)
        proxy->client_tls = tls_new();
    return proxy->tls ?: proxy->client_tls;
}

int trust_keep(const struct tls *tls)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return -1;
    AUTO_CLOSE int writer = ends[1];
    bool written = tls_write_ca(tls, writer);
    io_close(&ends[0]);
    return written ? io_take(&writer) : -1;
}
