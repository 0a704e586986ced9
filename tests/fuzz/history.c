/* A damaged or made-up history, against a small workspace that has a link to a folder beside it. */
#include "tests/fuzz/fuzz.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/history/answer.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define PART "0000000000000001abcd"
#define SECRET "sesame"

enum {
    RECORD_LIMIT = 12
};

/* An undo writes, so its names come only from here: none leads out of the fuzzer's own folder. */
static const char *const names[] = {
    "/",  "/f",     "/d",     "/d/f",           "/d/e", "/d/e/f", "/new",
    "/l", "/l/key", "/l/new", "/../beside/key", "f",    "",       "../beside"};
static const uint32_t modes[] = {0, S_IFREG | 0600, S_IFDIR | 0700, S_IFLNK | 0777, S_IFIFO | 0600};

typedef VEC(char) byte_list;

static void add_bytes(byte_list *journal, struct arena *arena, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        VEC_PUSH(arena, journal, ((const char *)bytes)[i]);
}

static void add_record(byte_list *journal, struct arena *arena, struct record_head head,
                       const char *path, const char *text)
{
    head.length = (uint32_t)(sizeof(head) + strlen(path) + strlen(text) + 2);
    add_bytes(journal, arena, &head, sizeof(head));
    add_bytes(journal, arena, path, strlen(path) + 1);
    add_bytes(journal, arena, text, strlen(text) + 1);
}

/* Seven bytes spell a record. Its state is made up, or that of a real file. */
static void spell_record(byte_list *journal, struct input *input, int root)
{
    struct record_head head = {.time = time_of_day()};

    head.kind = input_byte(input) % (RECORD_DONE + 1);
    head.content = input_byte(input) % CONTENT_EVICTED;
    head.subject = input_byte(input) % RECORD_LIMIT;
    head.state.links = input_byte(input) % 3;
    uint8_t state = input_byte(input);
    head.state.mode = modes[state % COUNT_OF(modes)];
    head.state.size = (int64_t)strlen("kept");
    if (state & 0x80)
        state_read(&head.state, root, state & 1 ? "f" : state & 2 ? "d" : "d/f");
    const char *path = INPUT_WORD(input, names);
    add_record(journal, input->arena, head, path, INPUT_WORD(input, names));
}

/* Returns whether the journal ends in raw bytes. */
static bool write_part(struct input *input, int store, int root)
{
    struct arena *arena = input->arena;
    const char *contents = content_folder(arena, PART, CONTENT_ORIGINAL);
    uint32_t count = input_byte(input) % RECORD_LIMIT;
    byte_list journal = {0};

    REQUIRE(mkdirat(store, contents, 0700) == 0);
    add_bytes(&journal, arena, (char[sizeof(struct journal_head)]){0}, sizeof(struct journal_head));
    add_record(&journal, arena, (struct record_head){.kind = RECORD_STEP, .time = time_of_day()},
               "0123456789ab", "make");
    for (uint32_t number = 1; number <= count; number++) {
        const struct content_name name = content_name(number);
        spell_record(&journal, input, root);
        fuzz_write_file(store, path_join(arena, contents, name.text), "kept", strlen("kept"));
    }
    add_bytes(&journal, arena, input->bytes, input->left);
    fuzz_write_file(store, PART JOURNAL_SUFFIX, journal.items, journal.count);
    return input->left;
}

static void check_item(void *owner, const struct history_item *item)
{
    (void)owner;
    if (item->kind == ITEM_FILE) {
        REQUIRE(item->name[0] != '/' && strncmp(item->name, "../", 3) != 0);
        REQUIRE(!strstr(item->before.text ?: "", SECRET));
        REQUIRE(!strstr(item->after.text ?: "", SECRET));
    }
}

static void make_trees(int top)
{
    REQUIRE(mkdirat(top, "all", 0700) == 0 && mkdirat(top, "beside", 0700) == 0);
    REQUIRE(mkdirat(top, "work", 0700) == 0 && mkdirat(top, "work/d", 0700) == 0);
    REQUIRE(symlinkat("../beside", top, "work/l") == 0);
    fuzz_write_file(top, "beside/key", SECRET, strlen(SECRET));
    fuzz_write_file(top, "work/f", "text", strlen("text"));
    fuzz_write_file(top, "work/d/f", "deep", strlen("deep"));
}

/* No list, diff or undo shows or changes anything outside the workspace. */
FUZZ(history)
{
    struct arena *arena = input->arena;
    const char *folder = input_folder(input);
    const char *path = path_join(arena, folder, "work");
    bool forces = input_byte(input) & 1;
    struct store store = {.limit = 1 << 30, .keep = 3600 * NANOSECONDS};
    struct plan plan = {.workspace = path};
    struct file_state before;
    struct file_state after;
    struct error err;

    AUTO_CLOSE int top = open(folder, O_PATH | O_CLOEXEC);
    make_trees(top);
    AUTO_CLOSE int all = openat(top, "all", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int root = openat(top, "work", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int descriptors = open("/proc/self/fd", O_PATH | O_CLOEXEC);
    const struct workspace workspace = {
        .path = path, .root = root, .beside = root, .descriptors = descriptors};
    const struct history history = {
        .store = &store, .workspace = &workspace, .plan = &plan, .sink = {check_item, NULL}};
    VEC_PUSH(arena, &plan.steps, (struct step){.kind = STEP_WRITE, .path = "/"});
    REQUIRE(store_open(&store, all, path, true, &err) && state_read(&before, top, "beside/key"));
    bool is_raw = write_part(input, store.folder, root);

    signal(SIGIO, SIG_IGN);
    history_answer(&history, &(struct history_request){.verb = HISTORY_LIST});
    history_answer(&history, &(struct history_request){.verb = HISTORY_DIFF});
    /* The second takes the first back. */
    for (int round = 0; !is_raw && round < 2; round++) {
        history_answer(&history, &(struct history_request){.verb = HISTORY_UNDO, .force = forces});
        REQUIRE(state_read(&after, top, "beside/key") && !memcmp(&before, &after, sizeof(after)));
        REQUIRE(state_read(&after, top, "beside/new") && !after.mode);
    }
    store_close(&store);
}
