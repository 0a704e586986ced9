#include "tests/unit/unit.h"

#include "lib/base/io.h"
#include "lib/wire/blob.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

TEST(a_blob_carries_a_list_with_its_empty_texts)
{
    string_list sent = {0};
    string_list got;

    VEC_PUSH(unit_arena(), &sent, "one");
    VEC_PUSH(unit_arena(), &sent, "");
    AUTO_CLOSE int fd = blob_make_list(&sent);
    CU_ASSERT_FATAL(blob_read_list(&got, unit_arena(), fd, 5));
    CU_ASSERT_FATAL(got.count == 2);
    CHECK_TEXT(got.items[0], "one");
    CHECK_TEXT(got.items[1], "");
    CU_ASSERT(!blob_read(unit_arena(), fd, 4, NULL) && errno == EFBIG);
}

TEST(only_a_sealed_memory_file_is_read_as_a_blob)
{
    AUTO_CLOSE int unsealed = memfd_create("test", MFD_CLOEXEC);
    AUTO_CLOSE int file = open(unit_write("file", "text"), O_RDONLY | O_CLOEXEC);

    CU_ASSERT(!blob_read(unit_arena(), unsealed, 100, NULL) && errno == EBADMSG);
    CU_ASSERT(!blob_read(unit_arena(), file, 100, NULL) && errno == EBADMSG);
    CU_ASSERT(!blob_read(unit_arena(), -1, 100, NULL) && errno == EBADMSG);
}
