#include "lib/plan/transfer.h"

#include <string.h>

static void transfer_step(struct codec *codec, struct step *step, size_t index)
{
    struct step copy = *step;

    copy.kind = (enum step_kind)codec_number(codec, step->kind, STEP_TERMINALS);
    copy.path = codec_text(codec, step->path);
    copy.parent = codec_number(codec, step->parent, index ? index - 1 : 0);
    copy.reason = codec_optional_text(codec, step->reason);
    copy.trust = (enum trust_form)codec_number(codec, step->trust, TRUST_JAVA);
    copy.text = codec_optional_text(codec, step->text);
    copy.found_as = codec_optional_text(codec, step->found_as);
    copy.closed = codec_number(codec, step->closed, true);
    copy.cleaned = codec_number(codec, step->cleaned, true);
    codec->broken |= index ? copy.path[0] != '/' : strcmp(copy.path, "/") != 0;
    if (codec->in)
        *step = copy;
}

void plan_transfer_ports(struct codec *codec, port_list *ports)
{
    size_t count = codec_count(codec, ports->count);

    for (size_t i = 0; i < count && !codec->broken; i++) {
        if (codec->in)
            VEC_PUSH(codec->arena, ports, 0);
        ports->items[i] = (uint16_t)codec_number(codec, ports->items[i], UINT16_MAX);
    }
}

void history_terms_transfer(struct codec *codec, struct history_terms *terms)
{
    terms->is_on = codec_number(codec, terms->is_on, true);
    terms->workspace = codec_optional_text(codec, terms->workspace);
    terms->folder = codec_optional_text(codec, terms->folder);
    terms->limit = codec_number(codec, terms->limit, INT64_MAX);
    terms->keep = codec_number(codec, terms->keep, INT32_MAX);
    terms->hiding = codec_number(codec, terms->hiding, INT64_MAX);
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
    plan_transfer_ports(codec, &plan->local_ports);
    plan_transfer_ports(codec, &plan->published_ports);
    names_transfer(codec, &plan->names);
    history_terms_transfer(codec, &plan->history);
    codec_texts(codec, &plan->secrets);
    codec_texts(codec, &plan->screened);
    codec_texts(codec, &plan->found_clean);
    codec_texts(codec, &plan->unix_sockets);
    plan->spool = codec_optional_text(codec, plan->spool);
    plan->host_sockets = codec_number(codec, plan->host_sockets, true);
    plan->host_proc = codec_number(codec, plan->host_proc, true);
}
