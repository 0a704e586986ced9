/* The readers of a login's key, and of the line that authorizes it. */
#include "tests/fuzz/fuzz.h"

#include "lib/ssh/key.h"

#include <resolv.h>

#define KEY "AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

/* A key that is taken has a fingerprint. No comment changes what a line says about its key. */
FUZZ(ssh_keys)
{
    struct arena *arena = input->arena;
    const char *text = input_text(input);
    size_t size = 2 * input->left + 8;
    char *base64 = arena_alloc(arena, size);
    struct ssh_authorization found;
    struct ssh_key key;

    REQUIRE(b64_ntop((const uint8_t *)input->bytes, input->left, base64, size) >= 0);
    if (ssh_key_parse(&key, arena, base64)) {
        REQUIRE(!strncmp(key.key.fingerprint, "SHA256:", strlen("SHA256:")));
        ssh_key_is_named(&found, arena, &key, SSH_KEYS, text);
        ssh_key_is_named(&found, arena, &key, SSH_PRINCIPALS, text);
    }
    REQUIRE(ssh_key_parse(&key, arena, KEY));
    REQUIRE(!ssh_key_is_named(&found, arena, &key, SSH_KEYS, text) || strstr(text, KEY));
    REQUIRE(
        ssh_key_is_named(&found, arena, &key, SSH_KEYS,
                         arena_printf(arena, "command=\"fixed\" ssh-ed25519 " KEY " %s", text)));
    REQUIRE_SAME(found.command, "fixed");
}
