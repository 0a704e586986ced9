/* The streaming swap, and the readers of what is to be masked. */
#include "tests/fuzz/fuzz.h"

#include "lib/credentials/logins.h"
#include "lib/credentials/variables.h"
#include "proxy/mask/text.h"
#include "proxy/rewrite/swap.h"

enum {
    PAIR_LIMIT = 4
};

static void swap_plainly(struct buffer *out, const struct swap *swap, const char *bytes,
                         size_t length)
{
    for (size_t at = 0, replaced = 0; at < length; at++) {
        struct swap_pair best = {bytes + at, 0, bytes + at, 1, NULL, false, false};
        VEC_EACH (pair, &swap->pairs)
            if (pair->from_length <= length - at && pair->from_length > best.from_length &&
                !memcmp(pair->from, bytes + at, pair->from_length))
                best = *pair;
        if (at < replaced && (!swap->discreet || at + best.from_length <= replaced))
            continue;
        buffer_add(out, best.to, best.to_length);
        replaced = at + best.from_length;
    }
}

/* However a stream is cut, the result is that of the plainest search, and little is held back. */
FUZZ(swap)
{
    uint8_t choice = input_byte(input);
    size_t step = choice % 16 + 1;
    struct buffer wanted = {0};
    struct buffer found = {0};
    struct swap swap = {.discreet = choice & 16};

    for (const char *from; swap.pairs.count < PAIR_LIMIT && *(from = input_text(input));)
        swap_add(&swap, input->arena, swap_pair_of(from, input_text(input), NULL));
    swap_plainly(&wanted, &swap, input->bytes, input->left);
    for (size_t at = 0; at < input->left; at += step) {
        bool last = step >= input->left - at;
        struct buffer piece = {0};
        buffer_add(&piece, input->bytes + at, last ? input->left - at : step);
        REQUIRE(swap_feed(&swap, &piece, last));
        REQUIRE(!swap_held(&swap) || (!last && swap_held(&swap) < swap_longest(&swap)));
        buffer_move(&found, &piece);
    }
    REQUIRE(found.length == wanted.length);
    REQUIRE(!found.length || !memcmp(found.bytes, wanted.bytes, found.length));
    buffer_clear(&wanted);
    buffer_clear(&found);
}

/* A masked text is blank or not the real one, until the secrets are put back. */
FUZZ(masks)
{
    static const char *const patterns[] = {NULL, "=(.*)", "\"([^\"]*)\"", "(?=(\\w+))|x"};
    uint8_t choice = input_byte(input);
    struct policy_mask entry = {.extract = patterns[choice & 3],
                                .decode = choice & 4 ? "jwt" : NULL,
                                .duplicates = choice & 8};
    struct maker maker = {.arena = input->arena,
                          .seed = "seed",
                          .kind = choice & 16 ? VALUE_FILE : VALUE_VARIABLE,
                          .model.name = "NAME"};
    const char *text = arena_strndup(input->arena, input->bytes, input->left);
    struct swap swap = {0};

    if (choice & 32)
        VEC_PUSH(input->arena, &entry.claims, "sub");
    struct mask_result result = mask_text(&maker, &entry, text, input->left);
    REQUIRE(result.text);
    if (result.outcome != MASK_DONE)
        return;
    VEC_EACH (secret, &maker.made) {
        REQUIRE(*secret->value && *secret->placeholder);
        if (strstr(text, secret->placeholder))
            return;
        swap_add(&swap, input->arena, swap_pair_of(secret->placeholder, secret->value, secret));
    }
    REQUIRE(strcmp(result.text, text) != 0 || !text[strspn(text, "\xef\xbb\xbf\r\n")]);
    REQUIRE_SAME(swap_text(&swap, input->arena, result.text), text);
}

/* A login's host is one that rules can judge, and a URL without its login has no password. */
FUZZ(logins)
{
    const char *text = input_text(input);
    char *stripped = arena_strdup(input->arena, text);
    const char *token = login_gh_token(input->arena, text);
    struct login login;
    struct login again;
    size_t length;

    REQUIRE(!token || (*token && strstr(text, token) && !strpbrk(token, " \r\n")));
    REQUIRE(!strchr(login_field(input->arena, text, "password"), '\n'));
    if (login_from_url(&login, input->arena, text) ||
        login_from_remote(&login, input->arena, text)) {
        REQUIRE(!strpbrk(login.host, "/@% \r\n") && !strpbrk(login.path, " \r\n"));
        REQUIRE(login_from_url(&again, input->arena,
                               arena_printf(input->arena, "https://%s%s", login.host, login.path)));
        REQUIRE(!strcmp(again.host, login.host) && !strcmp(again.path, login.path));
    }
    const char *password = credential_find_url_password(text, &length);
    credential_strip_user_info(stripped, stripped);
    REQUIRE(!password || (password[length] == '@' && strlen(stripped) + length < strlen(text)));
    REQUIRE(!password || credential_looks_secret("NAME", strlen("NAME"), text));
}
