/*
 * Policy is resolved for each subject twice, and the settings are compared by key and value. So a
 * rule that only moves to another file or line is no change, and a preset shows as what it holds.
 */
#include "ctl/explain/diff.h"

#include "ctl/display.h"
#include "ctl/explain/output.h"
#include "ctl/explain/rows.h"
#include "ctl/subjects.h"
#include "lib/base/text.h"
#include "lib/policy/describe.h"
#include "lib/policy/schema/field.h"

#include <stdlib.h>
#include <string.h>

struct line {
    struct setting setting;
    const char *text;     /* as `sbxctl policy` shows it, less its source */
    const char *identity; /* the same, with a proxy's password */
    bool added;
};

typedef VEC(struct line) line_list;

/* The subjects for which the same settings change. */
struct block {
    string_list labels;
    line_list changes;
};

typedef VEC(struct block) block_list;

static line_list lines_of(struct arena *arena, const struct policy *policy, const struct key *key)
{
    line_list lines = {0};

    for (size_t index = 0; index < field_count(policy, key); index++) {
        struct line line = {.setting = field_at(policy, key, index)};
        if (key->shape == SHAPE_TEXT && !line.setting.text)
            continue;
        line.text = output_setting(arena, &line.setting);
        line.identity = key->shape == SHAPE_TEXT ? line.setting.text : line.text;
        VEC_PUSH(arena, &lines, line);
    }
    return lines;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Adds those of `lines` that `others` lacks. */
static void add_missing(line_list *changes, struct arena *arena, const line_list *lines,
                        const line_list *others, bool added)
{
    const char **sorted = arena_alloc(arena, (others->count + 1) * sizeof(*sorted));

    for (size_t i = 0; i < others->count; i++)
        sorted[i] = others->items[i].identity;
    qsort(sorted, others->count, sizeof(*sorted), by_text);
    VEC_EACH (line, lines) {
        line->added = added;
        if (!bsearch(&line->identity, sorted, others->count, sizeof(*sorted), by_text))
            VEC_PUSH(arena, changes, *line);
    }
}

static line_list compare(struct arena *arena, const struct policy *before,
                         const struct policy *after)
{
    line_list changes = {0};
    const struct key *key;

    for (size_t i = 0; (key = key_at(i)); i++) {
        if (!key->stored)
            continue;
        line_list old = lines_of(arena, before, key);
        line_list new = lines_of(arena, after, key);
        add_missing(&changes, arena, &old, &new, false);
        add_missing(&changes, arena, &new, &old, true);
    }
    return changes;
}

static bool are_equal(const line_list *one, const line_list *other)
{
    for (size_t i = 0; one->count == other->count && i < one->count; i++)
        if (one->items[i].added != other->items[i].added ||
            strcmp(one->items[i].text, other->items[i].text) != 0)
            return false;
    return one->count == other->count;
}

static void add_to_block(block_list *blocks, struct arena *arena, const char *label,
                         line_list changes)
{
    size_t at = 0;

    while (at < blocks->count && !are_equal(&blocks->items[at].changes, &changes))
        at++;
    if (at == blocks->count)
        VEC_PUSH(arena, blocks, (struct block){.changes = changes});
    VEC_PUSH(arena, &blocks->items[at].labels, label);
}

static void print_block(struct arena *arena, const struct block *block)
{
    const char *heading = NULL;

    VEC_EACH (label, &block->labels)
        heading = heading ? arena_printf(arena, "%s, %s", heading, *label) : *label;
    display_wrapped(stdout, 0, text_escape(arena, arena_printf(arena, "For %s:", heading)));
    VEC_EACH (line, &block->changes) {
        printf("  %s ", line->added ? display_paint(arena, stdout, COLOUR_GREEN, "+")
                                    : display_paint(arena, stdout, COLOUR_RED, "-"));
        display_wrapped(stdout, strlen("  + "), text_escape(arena, line->text));
    }
}

static bool find_subjects(subject_list *subjects, struct arena *arena,
                          const struct context *context, const policy_documents *installed,
                          struct error *err)
{
    account_rule_list entries;
    account_rule_list more;

    if (!policy_list_entries(&entries, arena, context->sources.managed, err) ||
        !policy_list_entries(&more, arena, installed, err))
        return false;
    VEC_EACH (entry, &more)
        VEC_PUSH(arena, &entries, *entry);
    if (context->user)
        VEC_PUSH(arena, subjects, (struct subject){context->user, context->sources.account});
    else
        *subjects = subjects_find(arena, &entries);
    return true;
}

bool diff_print(struct context *context, struct arena *arena, bool json, struct error *err)
{
    policy_documents installed;
    subject_list subjects = {0};
    block_list blocks = {0};

    if (!context_read_managed(context, arena, err) ||
        !policy_read_managed(&installed, arena, POLICY_FOLDER, false, err) ||
        !find_subjects(&subjects, arena, context, &installed, err))
        return false;
    VEC_EACH (subject, &subjects) {
        struct policy before;
        struct policy after;
        if (!policy_load_managed(&before, arena, &installed, &subject->account, err) ||
            !policy_load_managed(&after, arena, context->sources.managed, &subject->account, err))
            return false;
        line_list changes = compare(arena, &before, &after);
        if (changes.count)
            add_to_block(&blocks, arena, subject->label, changes);
    }
    VEC_EACH (block, &blocks) {
        if (!json)
            print_block(arena, block);
        for (size_t i = 0; json && i < block->changes.count; i++)
            row_print_change(arena, &block->labels, block->changes.items[i].added,
                             &block->changes.items[i].setting);
    }
    if (!blocks.count && !json)
        output_line("Nothing would change.");
    return true;
}
