#include "lib/plan/snapshot.h"

#include "lib/base/io.h"
#include "lib/plan/transfer.h"
#include "lib/policy/codec.h"
#include "lib/policy/encoding.h"

#include <fcntl.h>
#include <string.h>

enum {
    SNAPSHOT_LIMIT = 256 << 20
};

static const char *transfer_path(struct codec *codec, const char *path)
{
    path = codec_text(codec, path);
    codec->broken |= path[0] != '/';
    return path;
}

static void transfer_steps(struct codec *codec, struct plan *plan)
{
    size_t count = codec_count(codec, plan->steps.count);

    for (size_t i = 0; i < count && !codec->broken; i++) {
        struct step step = codec->in ? (struct step){0} : plan->steps.items[i];
        step.kind = (enum step_kind)codec_number(codec, step.kind, STEP_TERMINALS);
        step.path = transfer_path(codec, step.path);
        step.parent = codec_number(codec, step.parent, i ? i - 1 : 0);
        step.reason = codec_common_text(codec, step.reason);
        step.closed = codec_number(codec, step.closed, true);
        step.cleaned = codec_number(codec, step.cleaned, true);
        if (codec->in)
            VEC_PUSH(codec->arena, &plan->steps, step);
    }
    codec->broken |= !plan->steps.count || strcmp(plan->steps.items[0].path, "/") != 0;
}

static void transfer_restrictions(struct codec *codec, struct plan *plan)
{
    size_t count = codec_count(codec, plan->restrictions.count);

    for (size_t i = 0; i < count && !codec->broken; i++) {
        struct restriction each = codec->in ? (struct restriction){0} : plan->restrictions.items[i];
        each.path = transfer_path(codec, each.path);
        each.reason = codec_common_text(codec, each.reason);
        each.hides = codec_number(codec, each.hides, true);
        each.yields = codec_number(codec, each.yields, true);
        if (codec->in)
            VEC_PUSH(codec->arena, &plan->restrictions, each);
    }
}

static void transfer_plan(struct codec *codec, struct plan *plan)
{
    plan->workspace = codec_optional_text(codec, plan->workspace);
    plan->private_home = codec_optional_text(codec, plan->private_home);
    plan_transfer_ports(codec, &plan->local_ports);
    plan_transfer_ports(codec, &plan->published_ports);
    transfer_steps(codec, plan);
    codec_texts(codec, &plan->secrets);
    names_transfer(codec, &plan->names);
    transfer_restrictions(codec, plan);
}

const char *snapshot_encode(struct arena *arena, const struct policy *policy,
                            const struct plan *plan)
{
    struct codec codec = {.arena = arena};
    struct plan copy = *plan;

    codec_text(&codec, policy_encode(arena, policy, POLICY_WITHOUT_PASSWORDS));
    transfer_plan(&codec, &copy);
    return codec_finish(&codec);
}

bool snapshot_decode(struct policy *policy, struct plan *plan, struct arena *arena,
                     const char *text, struct error *err)
{
    struct codec codec = {.arena = arena, .in = text};

    *plan = (struct plan){0};
    if (!policy_decode(policy, arena, codec_text(&codec, NULL), err))
        return false;
    transfer_plan(&codec, plan);
    return (!codec.broken && !*codec.in) || error_set(err, "the encoded plan is damaged");
}

bool snapshot_read(struct policy *policy, struct plan *plan, struct arena *arena, struct error *err)
{
    const char *text = io_read_file(arena, AT_FDCWD, SNAPSHOT_PATH, SNAPSHOT_LIMIT, NULL);

    if (!text)
        return error_set(err, "cannot read this sandbox's policy in " SNAPSHOT_PATH ": %m");
    return snapshot_decode(policy, plan, arena, text, err) ||
           error_set(err, SNAPSHOT_PATH ": %s; use the sbxctl that came with this sbxsh",
                     err->text);
}
