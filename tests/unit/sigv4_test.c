#include "tests/unit/unit.h"

#include "lib/base/io.h"
#include "proxy/rewrite/sigv4.h"

#include <fcntl.h>
#include <glob.h>
#include <json-c/json.h>
#include <string.h>

static char *read_part(const char *folder, const char *name)
{
    char *text = io_read_file(unit_arena(), AT_FDCWD,
                              arena_printf(unit_arena(), "%s%s", folder, name), 1 << 16, NULL);

    CU_ASSERT_PTR_NOT_NULL_FATAL(text);
    return text;
}

static const char *text_at(json_object *context, const char *pointer)
{
    json_object *found = NULL;

    json_pointer_get(context, pointer, &found);
    return found ? json_object_get_string(found) : "";
}

static void add_header(struct sigv4_request *request, const char *name, const char *value)
{
    VEC_PUSH(unit_arena(), &request->headers, (struct http_field){name, value});
}

/* The cases hold blanks in paths and folded headers, which the proxy's own parser refuses. */
static void parse(struct sigv4_request *request, char *text)
{
    char *line = strsep(&text, "\n");

    *strrchr(line, ' ') = '\0';
    request->method = strsep(&line, " ");
    request->target = line;
    while ((line = strsep(&text, "\n")) && *line) {
        if (*line == ' ') {
            line[-1] = '\n';
            continue;
        }
        const char *name = strsep(&line, ":");
        add_header(request, name, line);
    }
    request->payload_hash = sigv4_hash(unit_arena(), text ? text : "", text ? strlen(text) : 0);
}

static void check_case(const char *folder)
{
    json_object *context = json_tokener_parse(read_part(folder, "context.json"));
    const char *token = text_at(context, "/credentials/token");
    struct sigv4_request request = {.normalise = !strcmp(text_at(context, "/normalize"), "true"),
                                    .time = "20150830T123600Z",
                                    .day = "20150830",
                                    .region = text_at(context, "/region"),
                                    .service = text_at(context, "/service")};

    parse(&request, read_part(folder, "request.txt"));
    add_header(&request, "X-Amz-Date", request.time);
    if (*token && strcmp(text_at(context, "/omit_session_token"), "true") != 0)
        add_header(&request, "X-Amz-Security-Token", token);
    if (!strcmp(text_at(context, "/sign_body"), "true"))
        add_header(&request, "X-Amz-Content-Sha256", request.payload_hash);
    CHECK_TEXT(sigv4_canonical_request(unit_arena(), &request),
               read_part(folder, "header-canonical-request.txt"));
    CHECK_TEXT(
        sigv4_signature(unit_arena(), &request, text_at(context, "/credentials/secret_access_key")),
        read_part(folder, "header-signature.txt"));
    json_object_put(context);
}

TEST(each_case_of_the_sigv4_suite_gets_its_canonical_form_and_signature)
{
    glob_t found;

    if (glob("../shared/data/sigv4/*/", 0, NULL, &found) != 0) {
        unit_skip("no cases in ../shared/data/sigv4");
        return;
    }
    CU_ASSERT_EQUAL(found.gl_pathc, 38);
    for (size_t i = 0; i < found.gl_pathc; i++)
        check_case(found.gl_pathv[i]);
    globfree(&found);
}

TEST(s3_signs_a_path_as_sent_and_other_services_encode_it_again)
{
    struct sigv4_request request = {
        .method = "GET", .target = "/a%20b//../c?z&a=%7e+", .payload_hash = "-"};

    CHECK_CONTAINS(sigv4_canonical_request(unit_arena(), &request), "\n/a%20b//../c\na=~%20&z=\n");
    request.normalise = true;
    request.target = "/a%20b//./c";
    CHECK_CONTAINS(sigv4_canonical_request(unit_arena(), &request), "\n/a%2520b/c\n");
}
