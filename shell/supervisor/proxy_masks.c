#include "shell/supervisor/proxy_masks.h"

#include "lib/base/log.h"
#include "lib/policy/codec.h"
#include "lib/wire/blob.h"

#include <errno.h>
#include <string.h>

static void transfer(struct codec *codec, mask_values *masked, string_list *warnings)
{
    size_t count = codec_count(codec, masked->count);

    for (size_t i = 0; i < count && !codec->broken; i++) {
        struct mask_value value = codec->in ? (struct mask_value){0} : masked->items[i];
        value.kind = (enum proxy_value)codec_number(codec, value.kind, VALUE_KINDS);
        value.name = codec_text(codec, value.name);
        value.bytes = codec_optional_text(codec, value.bytes);
        value.length = value.bytes ? strlen(value.bytes) : 0;
        if (codec->in)
            VEC_PUSH(codec->arena, masked, value);
    }
    codec_texts(codec, warnings);
}

int proxy_masks_pack(mask_values masked, string_list warnings)
{
    struct arena arena = {0};
    struct codec codec = {.arena = &arena};

    transfer(&codec, &masked, &warnings);
    int blob = blob_make(codec.out.items, codec.out.count);
    arena_free(&arena);
    return blob;
}

bool proxy_masks_unpack(mask_values *masked, struct arena *arena, int blob)
{
    struct codec codec = {.arena = arena, .in = blob_read(arena, blob, INT32_MAX, NULL)};
    string_list warnings = {0};

    if (!codec.in)
        return false;
    transfer(&codec, masked, &warnings);
    VEC_EACH (warning, &warnings)
        log_line("%s", *warning);
    errno = EBADMSG;
    return !codec.broken;
}
