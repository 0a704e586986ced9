#include "proxy/mask/ledger.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/session/address.h"
#include "lib/wire/proxy.h"
#include "proxy/memory.h"
#include "proxy/net/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/keyctl.h>
#include <openssl/evp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KEY_PREFIX "sbxsh:earlier-secrets:"

enum {
    KEY_SIZE = 32,
    NONCE_SIZE = 12,
    TAG_SIZE = 16,
    KEY_PERMISSIONS = 0x3f3f0000, /* all, for its user; a service does not "possess" that keyring */
    ID_DIGITS = 32,
    ID_FILE_LIMIT = 4096,
    SLOT_VALUES = 8,
    /* For an enrolled account's own values, and again for the rest, which those cannot push out. */
    COUNT_LIMIT = 1024,
    BYTES_LIMIT = 1 << 20,
    TEXTS = 4,      /* of each value: whose it is, its name, its slot and itself */
    LOCK_MS = 2000, /* going on without the lock may lose a value, so load must not cause it */
};

/* The file starts with this, and goes on with the texts under AES-256-GCM. */
struct header {
    unsigned char nonce[NONCE_SIZE];
    unsigned char tag[TAG_SIZE];
    uint32_t length;
};

struct ledger {
    int file;
    unsigned char key[KEY_SIZE];
    struct header seen;
};

static long find_key(const char *name)
{
    return syscall(SYS_keyctl, KEYCTL_SEARCH, KEY_SPEC_USER_KEYRING, "user", name, 0);
}

/* Of two proxies that make one at once the first wins, so each looks again. */
static bool read_key(unsigned char key[static KEY_SIZE], struct arena *arena)
{
    /* Containers may share the kernel's keyrings. */
    const char *machine = io_read_file(arena, AT_FDCWD, "/etc/machine-id", ID_FILE_LIMIT, NULL);

    if (!machine && errno != ENOENT)
        return false;
    const char *name = arena_printf(arena, KEY_PREFIX "%.*s", ID_DIGITS, machine ?: "");
    if (find_key(name) < 0 && errno == ENOKEY) {
        arc4random_buf(key, KEY_SIZE);
        long made = syscall(SYS_add_key, "user", name, key, KEY_SIZE, KEY_SPEC_PROCESS_KEYRING);
        if (made >= 0 && syscall(SYS_keyctl, KEYCTL_SETPERM, made, KEY_PERMISSIONS) == 0)
            syscall(SYS_keyctl, KEYCTL_MOVE, made, KEY_SPEC_PROCESS_KEYRING, KEY_SPEC_USER_KEYRING,
                    KEYCTL_MOVE_EXCL);
    }
    return syscall(SYS_keyctl, KEYCTL_READ, find_key(name), key, KEY_SIZE) == KEY_SIZE;
}

/* No sandbox shows that folder. */
static int open_own_file(struct arena *arena)
{
    const char *folder = runtime_dir_path(arena, "/tmp", geteuid());
    struct error ignored;

    return runtime_dir_prepare(folder, &ignored)
               ? open(path_join(arena, folder, "earlier-secrets"),
                      O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)
               : -1;
}

struct ledger *ledger_open(struct arena *arena, const struct policy *policy)
{
    struct ledger *ledger = arena_alloc(arena, sizeof(*ledger));
    struct stat info;

    if (!read_key(ledger->key, arena))
        return NULL;
    ledger->file = policy->enrolled ? PROXY_LEDGER_FD : open_own_file(arena);
    return fstat(ledger->file, &info) == 0 && S_ISREG(info.st_mode) ? ledger : NULL;
}

static struct header read_header(const struct ledger *ledger)
{
    struct header header;

    return pread(ledger->file, &header, sizeof(header), 0) == sizeof(header) ? header
                                                                             : (struct header){0};
}

bool ledger_has_news(const struct ledger *ledger)
{
    return memcmp(read_header(ledger).nonce, ledger->seen.nonce, NONCE_SIZE) != 0;
}

/* Encrypts or decrypts in place. */
static bool run_cipher(const struct ledger *ledger, struct header *header, char *text,
                       bool encrypts)
{
    EVP_CIPHER_CTX *cipher = memory_require(EVP_CIPHER_CTX_new());
    unsigned char *bytes = (unsigned char *)text;
    int length;
    bool good =
        EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, ledger->key, header->nonce, encrypts) &&
        (encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, header->tag)) &&
        EVP_CipherUpdate(cipher, bytes, &length, bytes, (int)header->length) &&
        EVP_CipherFinal_ex(cipher, bytes + length, &length) &&
        (!encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, header->tag));

    EVP_CIPHER_CTX_free(cipher);
    return good;
}

/* A proxy that was stopped while it held the lock must not hold up the others. */
static void lock(const struct ledger *ledger)
{
    long deadline = clock_now() + LOCK_MS;

    while (flock(ledger->file, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK &&
           clock_until(deadline))
        poll(NULL, 0, 1);
}

/* A file that is damaged, or from before the machine restarted, counts as empty. */
static secret_list load(struct ledger *ledger, struct arena *arena)
{
    struct header header = ledger->seen = read_header(ledger);
    secret_list list = {0};

    if (!header.length || header.length > 2 * BYTES_LIMIT)
        return list;
    char *text = arena_alloc(arena, header.length + 1);
    if (pread(ledger->file, text, header.length, sizeof(header)) != (ssize_t)header.length ||
        !run_cipher(ledger, &header, text, false))
        return list;
    string_list texts = string_list_split(arena, text, header.length);
    for (const char **at = texts.items; at + TEXTS <= texts.items + texts.count; at += TEXTS)
        VEC_PUSH(arena, &list,
                 (struct secret){.roots = *at[0] == 'r',
                                 .accounts = *at[0] == 'a',
                                 .name = at[1],
                                 .slot = at[2],
                                 .value = at[3]});
    return list;
}

secret_list ledger_read(struct ledger *ledger, struct arena *arena)
{
    lock(ledger);
    secret_list list = load(ledger, arena);
    flock(ledger->file, LOCK_UN);
    return list;
}

static bool share_slot(const struct secret *one, const struct secret *other)
{
    return one->accounts == other->accounts && !strcmp(one->slot, other->slot);
}

/* `list` is newest first, so the oldest fall off. */
static void store(struct ledger *ledger, const secret_list *list)
{
    struct buffer text = {0};
    struct header header = {0};
    size_t counts[2] = {0};
    size_t bytes[2] = {0};

    VEC_EACH (secret, list) {
        const char *whose = secret->roots ? "r" : secret->accounts ? "a" : "-";
        const char *const texts[TEXTS] = {whose, secret->name, secret->slot, secret->value};
        size_t newer = 0;
        size_t size = 0;
        for (const struct secret *other = list->items; other < secret; other++)
            newer += share_slot(other, secret);
        for (size_t i = 0; i < TEXTS; i++)
            size += strlen(texts[i]) + 1;
        if (newer >= SLOT_VALUES || counts[secret->accounts] == COUNT_LIMIT ||
            bytes[secret->accounts] + size > BYTES_LIMIT)
            continue;
        counts[secret->accounts]++;
        bytes[secret->accounts] += size;
        for (size_t i = 0; i < TEXTS; i++)
            buffer_add(&text, texts[i], strlen(texts[i]) + 1);
    }
    arc4random_buf(header.nonce, NONCE_SIZE);
    header.length = (uint32_t)text.length;
    if (text.length && run_cipher(ledger, &header, text.bytes, true) &&
        lseek(ledger->file, 0, SEEK_SET) == 0 &&
        io_write_all(ledger->file, &header, sizeof(header)))
        io_write_all(ledger->file, text.bytes, text.length);
    buffer_clear(&text);
}

static bool is_sent(const struct secret *secret)
{
    return !secret->withdrawn && !secret->alias && !secret->indistinct;
}

static bool sends_same(const secret_list *list, const struct secret *secret)
{
    VEC_EACH (other, list)
        if (is_sent(other) && share_slot(other, secret) && !strcmp(other->value, secret->value))
            return true;
    return false;
}

void ledger_add(struct ledger *ledger, const secret_list *secrets, const secret_list *earlier)
{
    struct arena arena = {0};
    secret_list list = {0};
    struct header seen = ledger->seen;

    lock(ledger);
    secret_list known = load(ledger, &arena);
    bool was_current = !memcmp(&seen, &ledger->seen, sizeof(seen));
    VEC_EACH (secret, secrets)
        if (is_sent(secret) && !sends_same(earlier, secret) && !sends_same(&known, secret))
            VEC_PUSH(&arena, &list, *secret);
    if (list.count) {
        VEC_EACH (secret, &known)
            VEC_PUSH(&arena, &list, *secret);
        store(ledger, &list);
    }
    /* What another proxy wrote since ledger_read is still news. */
    ledger->seen = was_current ? read_header(ledger) : seen;
    flock(ledger->file, LOCK_UN);
    arena_free(&arena);
}
