#include "lib/policy/parse/tree.h"
#include "tests/unit/unit.h"

#include <string.h>

static const char *show(const struct node *node)
{
    const char *text = "";

    if (node->kind == NODE_STRING)
        return TEXT("'%s'@%u", node->text, node->line);
    if (node->kind != NODE_LIST && node->kind != NODE_GROUP)
        return node->kind == NODE_NULL ? "null" : TEXT("%ld", node->number);
    for (size_t i = 0; i < node->children.count; i++) {
        const struct node *child = &node->children.items[i];
        text = TEXT("%s%s%s%s", text, i ? " " : "", child->name ? TEXT("%s=", child->name) : "",
                    show(child));
    }
    return TEXT("(%s)", text);
}

/* The tree, or the error. */
static const char *parse(enum syntax syntax, const char *text, size_t length)
{
    struct document document = {.name = "f", .syntax = syntax, .text = text, .length = length};
    struct node root;
    struct error err;

    return tree_parse(&root, unit_arena(), &document, &err) ? show(&root) : TEXT("%s", err.text);
}

static const char *json(const char *text)
{
    return parse(SYNTAX_JSON, text, strlen(text));
}

static const char *conf(const char *text)
{
    return parse(SYNTAX_CONF, text, strlen(text));
}

TEST(both_syntaxes_give_one_tree_with_the_line_of_each_string)
{
    const char *wanted = "(a=(on=1 n=7 list=('x y'@2 'café'@3)))";

    CHECK_TEXT(json("{\"a\": {\"on\": true, \"n\": 7, \"list\": [\n\"x y\",\n\"caf\\u00e9\"\n]}}"),
               wanted);
    CHECK_TEXT(conf("a = { on = true; n = 7; list = [\n\"x y\",\n\"café\"\n]; };"), wanted);
}

TEST(a_byte_order_mark_crlf_comments_and_trailing_commas_change_nothing)
{
    CHECK_TEXT(json("\xef\xbb\xbf// it's \"\r\n{\"a\": [\"x\", /* y */],\r\n} // end"),
               "(a=('x'@2))");
    CHECK_TEXT(conf("\xef\xbb\xbf# it's \"\r\na = [\"x\", /* y */];\r\n # end"), "(a=('x'@2))");
}

TEST(a_comment_ends_where_it_seems_to)
{
    CHECK_TEXT(json("{/** one **/ \"a\": 1 /* two */}"), "(a=1)");
    CHECK_TEXT(conf("# one\ra = 1;\r"), "(a=1)");
    CHECK_TEXT(conf("a = 1;\n/* open\nb = 2;"), "f:2: this comment has no closing */");
}

TEST(what_looks_like_syntax_inside_a_string_is_kept)
{
    CHECK_TEXT(json("{\"a\": \"//x/**/#'@,]\\\"\\\\u0000\"}"), "(a='//x/**/#'@,]\"\\u0000'@1)");
    CHECK_TEXT(conf("a = \"//x/**/#'@,]\\\"\\\\x00\";"), "(a='//x/**/#'@,]\"\\x00'@1)");
}

TEST(an_empty_file_says_nothing)
{
    CHECK_TEXT(json(""), "null");
    CHECK_TEXT(json(" // nothing\r\n"), "null");
    CHECK_TEXT(conf(""), "()");
}

TEST(json_members_that_share_a_name_are_all_kept)
{
    CHECK_TEXT(json("{\"a\": 1, \"a\": 2, \"\\u0061\": null}"), "(a=1 a=2 a=null)");
}

TEST(a_syntax_error_names_its_line)
{
    CHECK_CONTAINS(json("{\n\"a\": 1\n\"b\": 2}"), "f:3: not valid JSON");
    CHECK_CONTAINS(json("{\"a\": {\n"), "f:2: not valid JSON");
    CHECK_CONTAINS(json("{\"a\": [,]}"), "f:1: not valid JSON");
    CHECK_CONTAINS(json("{}\n{}"), "f:2: not valid JSON: more text follows");
    CHECK_CONTAINS(json("\nsandbox = {};"), "f:2: not valid JSON: it must start with {");
    CHECK_CONTAINS(json("{\n'a': 1}"), "f:2: unexpected character");
    CHECK_CONTAINS(json("{\"a\": \"x\\"), "f:1: this string has no closing quote");
    CHECK_CONTAINS(conf("a = 1;\nb = ;"), "f:2: not valid libconfig");
    CHECK_CONTAINS(conf("a = 1;\na = 2;"), "f:2: not valid libconfig: duplicate");
    CHECK_CONTAINS(conf("a = 1;\n\"b = 2;\n"), "f:2: this string has no closing quote");
}

TEST(what_a_library_would_misread_is_refused)
{
    CHECK_CONTAINS(conf("a = [\"x\"\n\"y\"];"), "f:2: two strings follow each other");
    CHECK_CONTAINS(conf("a = \"x\\x00y\";"), "f:1: a string may not hold a NUL");
    CHECK_CONTAINS(json("{\"a\\u0000b\": 1}"), "f:1: a string may not hold a NUL");
    CHECK_TEXT(conf("a = 4294967296L;"), "(a=4294967296)");
    CHECK_CONTAINS(conf("a = 4294967296;"), "needs an L");
    CHECK_CONTAINS(conf("\n@include \"other\"\n"), "f:2: @include works only in");
}

TEST(what_releases_of_libconfig_read_differently_is_refused)
{
    CHECK_TEXT(conf("a = 0; b = 100; c = 0x010;"), "(a=0 b=100 c=16)");
    CHECK_CONTAINS(conf("a = 0100;"), "f:1: a number with a leading 0");
    CHECK_CONTAINS(conf("a = \"\\\\bkey\\d\";"), "\\bkey\\d");
    CHECK_CONTAINS(conf("a = \"\\bkey\";"), "f:1: \\b is ambiguous");
}

TEST(utf16_is_refused_by_name)
{
    CHECK_CONTAINS(parse(SYNTAX_JSON, "\xff\xfe{\0}\0", 6), "is UTF-16");
    CHECK_CONTAINS(parse(SYNTAX_CONF, "\0a\0=", 4), "UTF-16");
}

TEST(nesting_is_limited)
{
    size_t most = DOCUMENT_MAX_DEPTH;

    CHECK_CONTAINS(
        json(TEXT("{\"a\":%s1%s}", unit_repeat("[", most - 1), unit_repeat("]", most - 1))), "(1)");
    CHECK_CONTAINS(json(TEXT("{\"a\":%s1%s}", unit_repeat("[", most), unit_repeat("]", most))),
                   "nested");
    CHECK_CONTAINS(conf(TEXT("a=%s", unit_repeat("(", 100000))), "nested more than 32 deep");
}

TEST(size_is_limited)
{
    const char *members = "";

    CHECK_TEXT(json(unit_repeat(" ", DOCUMENT_MAX_BYTES)), "null");
    CHECK_CONTAINS(json(unit_repeat(" ", DOCUMENT_MAX_BYTES + 1)), "larger than");
    for (int i = 0; i < DOCUMENT_MAX_MEMBERS; i++)
        members = TEXT("%sk%d=1;", members, i);
    CHECK_CONTAINS(conf(members), "k999=1)");
    CHECK_CONTAINS(conf(TEXT("%s last=1;", members)), "keys in one group");
}

static const char *fetch_one_key(void *context, const char *path, struct error *err)
{
    (void)context, (void)path, (void)err;
    return "a = 1;";
}

static const char *including(const char *text)
{
    struct document document = {.name = "/f",
                                .syntax = SYNTAX_CONF,
                                .text = text,
                                .length = strlen(text),
                                .includer = &(struct includer){.fetch = fetch_one_key}};
    struct node root;
    struct error err;

    return tree_parse(&root, unit_arena(), &document, &err) ? show(&root) : TEXT("%s", err.text);
}

TEST(an_include_must_be_spelt_in_full)
{
    CHECK_TEXT(including("@include \"x\""), "(a=1)");
    CHECK_TEXT(including("@inc \"x\""), "/f:1: write @include \"FILE\"");
    CHECK_TEXT(including("@ \"x\""), "/f:1: write @include \"FILE\"");
    CHECK_TEXT(including("@includes \"x\""), "/f:1: write @include \"FILE\"");
}
