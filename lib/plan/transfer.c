#include "lib/plan/transfer.h"

#include "lib/plan/snapshot.h"

#include <string.h>

static void transfer_step(struct codec *codec, struct step *step, size_t index)
{
    step->kind = (enum step_kind)codec_number(codec, step->kind, STEP_TERMINALS);
    step->path = codec_text(codec, step->path);
    step->parent = codec_number(codec, step->parent, index ? index - 1 : 0);
    step->reason = codec_optional_text(codec, step->reason);
    if (step->kind != STEP_FILE || !strcmp(step->path, SNAPSHOT_PATH))
        step->text = codec_optional_text(codec, step->text);
    step->placeholder.kind =
        (enum placeholder_kind)codec_number(codec, step->placeholder.kind, PLACEHOLDER_FOLDER);
    step->placeholder.text = codec_optional_text(codec, step->placeholder.text);
    step->lock_note = codec_optional_text(codec, step->lock_note);
    step->found_as = codec_optional_text(codec, step->found_as);
    step->closed = codec_number(codec, step->closed, true);
    step->cleaned = codec_number(codec, step->cleaned, true);
    codec->broken |= index ? step->path[0] != '/' : strcmp(step->path, "/") != 0;
}

void plan_transfer(struct codec *codec, struct plan *plan)
{
    size_t count = codec_count(codec, plan->steps.count);

    codec->broken |= !count;
    for (size_t i = 0; i < count && !codec->broken; i++) {
        if (codec->in)
            VEC_PUSH(codec->arena, &plan->steps, (struct step){0});
        transfer_step(codec, &plan->steps.items[i], i);
    }
    count = codec_count(codec, plan->local_ports.count);
    for (size_t i = 0; i < count && !codec->broken; i++) {
        if (codec->in)
            VEC_PUSH(codec->arena, &plan->local_ports, 0);
        plan->local_ports.items[i] =
            (uint16_t)codec_number(codec, plan->local_ports.items[i], UINT16_MAX);
    }
    codec_texts(codec, &plan->secrets);
    codec_texts(codec, &plan->found_clean);
    codec_texts(codec, &plan->granted);
    codec_texts(codec, &plan->unix_sockets);
    codec_texts(codec, &plan->bare_checks);
    codec_texts(codec, &plan->banned);
    codec_texts(codec, &plan->environment);
    plan->names_git = codec_number(codec, plan->names_git, true);
    plan->folder = codec_text(codec, plan->folder);
}

void repository_cache_transfer(struct codec *codec, struct repository_cache *survey)
{
    codec_texts(codec, &survey->roots);
    codec_texts(codec, &survey->repositories);
}
