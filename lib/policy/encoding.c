#include "lib/policy/encoding.h"

#include "lib/policy/codec.h"
#include "lib/policy/describe.h"
#include "lib/policy/schema/entry.h"
#include "lib/policy/schema/field.h"

#include <string.h>

/* The number goes up when the form changes, or what a value means. A new key changes neither. */
#define HEADING "sbxsh policy 2\n"

struct transfer {
    struct codec codec;
    struct policy *policy;
    enum policy_secrecy secrecy;
};

static bool transfer_switch(struct codec *codec, bool on)
{
    return codec_number(codec, on, true);
}

static void transfer_origin(struct codec *codec, struct origin *origin)
{
    origin->scope = (enum scope)codec_number(codec, origin->scope, SCOPE_MANAGED);
    origin->source = codec_text(codec, origin->source);
    origin->folder = codec_optional_text(codec, origin->folder);
    origin->dialect = (enum dialect)codec_number(codec, origin->dialect, DIALECT_PERMISSION);
    origin->bound = (unsigned)codec_number(codec, origin->bound, BOUND_LAST);
    codec->broken |= origin->folder && origin->folder[0] != '/';
}

/* A text that was read must be one that a file could have given. */
static void check_text(struct codec *codec, const struct key *key, const char *text)
{
    struct error err;

    if (!codec->in || !text || codec->broken)
        return;
    const char *kept = entry_check(codec->arena, key, text, &err);
    codec->broken = !kept || strcmp(kept, text) != 0;
}

static void transfer_field(struct codec *codec, const struct key *field, char *record)
{
    void *place = record + field->field;
    const char **text = place;

    if (field->presence)
        *(bool *)(record + field->presence) = transfer_switch(codec, record[field->presence]);
    if (field->shape == SHAPE_SWITCH) {
        *(bool *)place = transfer_switch(codec, *(bool *)place);
    } else if (field->shape == SHAPE_NUMBER) {
        *(long *)place = (long)codec_number(codec, (size_t) * (long *)place, (size_t)field->most);
    } else if (field->shape == SHAPE_ENUM) {
        *(unsigned *)place = (unsigned)codec_number(codec, *(unsigned *)place, (size_t)field->most);
    } else if (field->shape == SHAPE_TEXT) {
        *text = (field->required ? codec_text : codec_optional_text)(codec, *text);
        check_text(codec, field, *text);
    } else if (field->shape == SHAPE_LIST) {
        codec_texts(codec, place);
        VEC_EACH (entry, (string_list *)place)
            check_text(codec, field, *entry);
    }
}

static const void *transfer_record(struct codec *codec, const struct record_type *type,
                                   const void *given)
{
    char *record = arena_alloc(codec->arena, type->size);
    struct error err;

    if (given)
        memcpy(record, given, type->size);
    for (const struct key *field = type->fields; field->name; field++) {
        codec->broken |= strcmp(codec_text(codec, field->name), field->name) != 0;
        transfer_field(codec, field, record);
    }
    codec->broken |= codec->in && type->check && !type->check(record, &err);
    return record;
}

static void transfer_setting(struct transfer *transfer, struct setting *setting)
{
    struct codec *codec = &transfer->codec;
    const struct key *key = setting->key;

    if (transfer->secrecy == POLICY_WITHOUT_SOURCES)
        setting->origin.source = "";
    transfer_origin(codec, &setting->origin);
    if (key->shape == SHAPE_RECORDS) {
        setting->record = transfer_record(codec, key->record, setting->record);
    } else if (key->shape == SHAPE_TEXT || key->shape == SHAPE_LIST) {
        setting->text = codec_text(codec, transfer->secrecy != POLICY_WITHOUT_PASSWORDS
                                              ? setting->text
                                              : describe_text(codec->arena, setting));
        check_text(codec, key, setting->text);
    } else if (key->shape == SHAPE_NUMBER) {
        setting->number = (long)codec_number(codec, (size_t)setting->number, (size_t)key->most);
        codec->broken |= setting->number < key->least;
    } else {
        setting->number = transfer_switch(codec, setting->number);
    }
}

static bool is_built_in(const struct policy *policy, const struct key *key)
{
    struct setting now = field_at(policy, key, 0);

    return now.origin.scope == SCOPE_DEFAULT && now.number == key->number &&
           (now.text == key->text || (now.text && key->text && !strcmp(now.text, key->text)));
}

static size_t count_settings(const struct policy *policy, const struct key *key)
{
    return key_is_list(key) ? field_count(policy, key) : !is_built_in(policy, key);
}

static void transfer_key(struct transfer *transfer, const struct key *key)
{
    struct codec *codec = &transfer->codec;
    struct policy *policy = transfer->policy;
    size_t count = key_is_list(key) ? codec_count(codec, field_count(policy, key)) : 1;

    for (size_t i = 0; i < count && !codec->broken; i++) {
        struct setting setting =
            codec->in ? (struct setting){.key = key} : field_at(policy, key, i);
        transfer_setting(transfer, &setting);
        if (codec->in)
            field_put(policy, codec->arena, &setting);
    }
}

/*
 * Only the keys that are set, each after its name, in the order of the table, and then "". So a
 * later release reads the text, with its own keys at their defaults. A name that the reader lacks
 * breaks the text, as that key may be a denial.
 */
static void transfer_keys(struct transfer *transfer)
{
    struct codec *codec = &transfer->codec;
    const char *next = codec->in ? codec_text(codec, NULL) : "";
    const struct key *key;

    for (size_t i = 0; (key = key_at(i)); i++) {
        if (key->stored && codec->in && !strcmp(next, key->name)) {
            transfer_key(transfer, key);
            next = codec_text(codec, NULL);
        } else if (key->stored && !codec->in && count_settings(transfer->policy, key)) {
            codec_text(codec, key->name);
            transfer_key(transfer, key);
        }
    }
    if (!codec->in)
        codec_text(codec, "");
    codec->broken |= next[0] != '\0';
}

static void transfer_remarks(struct codec *codec, policy_remarks *remarks)
{
    size_t count = codec_count(codec, remarks->count);

    for (size_t i = 0; i < count && !codec->broken; i++) {
        struct policy_remark remark = codec->in ? (struct policy_remark){0} : remarks->items[i];
        transfer_origin(codec, &remark.origin);
        remark.key = codec_optional_text(codec, remark.key);
        remark.value = codec_optional_text(codec, remark.value);
        remark.text = codec_text(codec, remark.text);
        remark.urgent = transfer_switch(codec, remark.urgent);
        if (codec->in)
            VEC_PUSH(codec->arena, remarks, remark);
    }
}

static void transfer_policy(struct transfer *transfer)
{
    struct codec *codec = &transfer->codec;
    struct policy *policy = transfer->policy;

    codec->broken |= strcmp(codec_text(codec, HEADING), HEADING) != 0;
    transfer_keys(transfer);
    policy->unlisted_remedy = codec_text(codec, policy->unlisted_remedy);
    policy->narrow_only = transfer_switch(codec, policy->narrow_only);
    policy->enrolled = transfer_switch(codec, policy->enrolled);
    policy->login_account = transfer_switch(codec, policy->login_account);
    policy->home = codec_optional_text(codec, policy->home);
    codec_texts(codec, &policy->files);
    transfer_remarks(codec, &policy->remarks);
}

const char *policy_encode(struct arena *arena, const struct policy *policy,
                          enum policy_secrecy secrecy)
{
    struct policy copy = *policy;
    struct transfer transfer = {.codec = {.arena = arena}, .policy = &copy, .secrecy = secrecy};

    transfer_policy(&transfer);
    return codec_finish(&transfer.codec);
}

bool policy_decode(struct policy *policy, struct arena *arena, const char *text, struct error *err)
{
    struct transfer transfer = {.codec = {.arena = arena, .in = text}, .policy = policy};

    fields_set_defaults(policy, arena);
    transfer_policy(&transfer);
    if (!transfer.codec.broken && !*transfer.codec.in &&
        !policy->tls.ca_cert.text == !policy->tls.ca_key.text)
        return true;
    fields_set_defaults(policy, arena);
    return error_set(err, "the encoded policy is damaged, or from another release of sbxsh");
}
