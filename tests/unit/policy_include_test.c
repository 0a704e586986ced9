#include "tests/unit/unit.h"

#include "lib/base/replace.h"
#include "lib/policy/managed.h"

static const char *save(const char *name, const char *text)
{
    const char *path = TEXT("%s/%s", unit_folder(), name);

    CU_ASSERT(replace_text(unit_arena(), path, text, 0600));
    return path;
}

TEST(root_reads_the_files_that_are_included_and_none_that_a_comment_or_a_string_names)
{
    const char *path =
        save("top", "# @include \"no\"\r\n// @include \"no\"\n/* \n@include \"no\" */\n"
                    "a = \"\\\" /* @include \"; @include \"one\"\n@include\t\"two\"");
    policy_documents documents;
    struct error err;

    save("one", "@include \"two\"\n@include \"one\"\n");
    save("two", "@include \"./two\"");
    CU_ASSERT(policy_read_managed_file(&documents, unit_arena(), save("top2", "@include \"two\""),
                                       DOCUMENT_SBXSH, &err));
    save("two", "/* never closed @include \"no\"");
    CU_ASSERT(policy_read_managed_file(&documents, unit_arena(), path, DOCUMENT_SBXSH, &err));
    CU_ASSERT_EQUAL(documents.count, 3);
    save("two", "\n\n@include \"absent\"");
    CU_ASSERT(!policy_read_managed_file(&documents, unit_arena(), path, DOCUMENT_SBXSH, &err));
    CHECK_CONTAINS(err.text, "/two:3: ");
}
