#include "proxy/rewrite/rewrite.h"

#include "proxy/memory.h"

#include <stdlib.h>

struct rewrite {
    struct arena arena;
    struct http_message request;
};

enum rewrite_need rewrite_need_of(const struct proxy *proxy, const struct host_target *target)
{
    (void)proxy, (void)target;
    return REWRITE_NEEDLESS;
}

bool rewrite_permits_tunnel(struct proxy *proxy, const struct host_target *target,
                            const char *cause, struct failure *failure)
{
    (void)proxy, (void)target, (void)cause, (void)failure;
    return true;
}

struct rewrite *rewrite_new(struct proxy *proxy, const struct host_target *target, bool secure)
{
    (void)proxy, (void)target, (void)secure;
    return memory_new(sizeof(struct rewrite));
}

void rewrite_free(struct rewrite *rewrite)
{
    if (rewrite)
        arena_free(&rewrite->arena);
    free(rewrite);
}

bool rewrite_request(struct rewrite *rewrite, const struct http_message *request, const char *path,
                     struct failure *failure)
{
    (void)failure;
    rewrite->request = *request;
    rewrite->request.target = arena_strdup(&rewrite->arena, path);
    return true;
}

const struct http_message *rewrite_request_head(const struct rewrite *rewrite)
{
    return &rewrite->request;
}

bool rewrite_request_body(struct rewrite *rewrite, struct buffer *piece, bool last,
                          struct failure *failure)
{
    (void)rewrite, (void)piece, (void)last, (void)failure;
    return true;
}

const http_fields *rewrite_request_trailers(struct rewrite *rewrite, const http_fields *trailers,
                                            struct failure *failure)
{
    (void)rewrite, (void)failure;
    return trailers;
}

const struct http_message *rewrite_response(struct rewrite *rewrite,
                                            const struct http_message *response,
                                            struct failure *failure)
{
    (void)rewrite, (void)failure;
    return response;
}

bool rewrite_response_body(struct rewrite *rewrite, struct buffer *piece, bool last,
                           struct failure *failure)
{
    (void)rewrite, (void)piece, (void)last, (void)failure;
    return true;
}

const http_fields *rewrite_response_trailers(struct rewrite *rewrite, const http_fields *trailers)
{
    (void)rewrite;
    return trailers;
}
