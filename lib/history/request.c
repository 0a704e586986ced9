#include "lib/history/request.h"

static int64_t transfer_amount(struct codec *codec, int64_t value)
{
    return (int64_t)codec_number(codec, (size_t)value, INT64_MAX);
}

void history_request_transfer(struct codec *codec, struct history_request *request)
{
    request->verb = (enum history_verb)codec_number(codec, request->verb, HISTORY_UNDO);
    request->step = codec_optional_text(codec, request->step);
    request->since = transfer_amount(codec, request->since);
    request->force = codec_number(codec, request->force, true);
    codec_texts(codec, &request->paths);
    VEC_EACH (path, &request->paths)
        codec->broken |= **path != '/';
}

static void transfer_side(struct codec *codec, struct file_side *side)
{
    side->mode = (uint32_t)codec_number(codec, side->mode, UINT32_MAX);
    side->size = transfer_amount(codec, side->size);
    side->text = codec_optional_text(codec, side->text);
}

void history_item_transfer(struct codec *codec, struct history_item *item)
{
    item->kind = (enum item_kind)codec_number(codec, item->kind, ITEM_ERROR);
    item->name = codec_text(codec, item->name ?: "");
    item->text = codec_text(codec, item->text ?: "");
    item->count = codec_number(codec, item->count, SIZE_MAX);
    item->total = codec_number(codec, item->total, SIZE_MAX);
    item->time = transfer_amount(codec, item->time);
    codec_texts(codec, &item->created);
    codec_texts(codec, &item->changed);
    codec_texts(codec, &item->removed);
    codec_texts(codec, &item->lost);
    item->is_incomplete = codec_number(codec, item->is_incomplete, true);
    transfer_side(codec, &item->before);
    transfer_side(codec, &item->after);
}
