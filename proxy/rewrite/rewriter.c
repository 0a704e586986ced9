#include "proxy/rewrite/rewriter.h"

#include "proxy/generation.h"
#include "proxy/rewrite/forms.h"

bool rewriter_start(struct proxy *proxy, struct error *err)
{
    struct arena *arena = generation_arena(proxy);
    struct rewriter *rewriter = arena_alloc(arena, sizeof(*rewriter));

    rewriter->held = proxy->rewriter ? proxy->rewriter->held : 0;
    VEC_EACH (entry, &proxy->policy.requests)
        if (!requests_add(&rewriter->requests, arena, entry, err))
            return false;
    VEC_EACH (secret, &proxy->secrets)
        if (!secret->indistinct && !secret->alias)
            forms_list(&rewriter->echoes, arena, secret);
    aws_find_pairs(&rewriter->aws, proxy);
    proxy->rewriter = rewriter;
    return true;
}
