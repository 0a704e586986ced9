/* Hides the places of stores.c, both where they usually are and where variables have moved them. */
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

void credentials_hide_files(struct builder *builder)
{
    const struct store *store;

    if (!builder->policy->default_credentials.on)
        return;
    stores_search(builder);
    for (size_t i = 0; (store = store_at(i)); i++)
        if (store->place && store->place[0] == '/' && builder_stat(builder, store->place, NULL, 0))
            stores_hide(builder, store, store->place, store->reason);
    stores_follow_variables(builder);
    harness_folders_show(builder);
    public_keys_show(builder);
}
