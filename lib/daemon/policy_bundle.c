/* A list of texts: name, home, whether it is a login account, groups, "", secrets, "", then three a
 * document. */
#include "lib/daemon/policy_bundle.h"

#include "lib/wire/blob.h"
#include "lib/wire/daemon.h"

#include <stdlib.h>

int policy_bundle_write(struct arena *arena, const struct policy_account *account,
                        const policy_documents *documents, const string_list *stored)
{
    string_list texts = {0};

    VEC_PUSH(arena, &texts, account->name);
    VEC_PUSH(arena, &texts, account->home);
    VEC_PUSH(arena, &texts, account->login ? "login" : "");
    VEC_EACH (group, &account->groups)
        if (**group)
            VEC_PUSH(arena, &texts, *group);
    VEC_PUSH(arena, &texts, "");
    VEC_EACH (entry, stored)
        VEC_PUSH(arena, &texts, *entry);
    VEC_PUSH(arena, &texts, "");
    VEC_EACH (document, documents) {
        VEC_PUSH(arena, &texts, document->name);
        VEC_PUSH(arena, &texts, arena_printf(arena, "%d", document->kind));
        VEC_PUSH(arena, &texts, document->text);
    }
    return blob_make_list(&texts);
}

bool policy_bundle_read(struct policy_account *account, policy_documents *documents,
                        string_list *stored, struct arena *arena, int blob)
{
    string_list texts;
    size_t at = 3;

    if (!blob_read_list(&texts, arena, blob, DAEMON_POLICY_LIMIT) || texts.count < at)
        return false;
    const char **text = texts.items;
    *account = (struct policy_account){
        .name = text[0], .home = text[1], .login = text[2][0] != '\0', .enrolled = true};
    for (; at < texts.count && text[at][0]; at++)
        VEC_PUSH(arena, &account->groups, text[at]);
    *stored = (string_list){0};
    for (at++; at < texts.count && text[at][0]; at++)
        VEC_PUSH(arena, stored, text[at]);
    *documents = (policy_documents){0};
    for (at++; at + 3 <= texts.count; at += 3)
        VEC_PUSH(
            arena, documents,
            (struct policy_document){.name = text[at],
                                     .kind = (enum document_kind)strtoul(text[at + 1], NULL, 10),
                                     .text = text[at + 2]});
    return at == texts.count;
}
