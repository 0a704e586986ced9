/* The part of proxy.h that takes a policy, which root does not hold. */
#include "lib/base/path.h"
#include "lib/policy/encoding.h"
#include "lib/wire/proxy.h"

string_list proxy_wanted_variables(const struct policy *policy, struct arena *arena)
{
    string_list names = {0};

    VEC_EACH (mask, &policy->masked_variables)
        VEC_PUSH(arena, &names, mask->target);
    return names;
}

const char *proxy_mask_name(const struct policy_mask *mask, struct arena *arena)
{
    if (!mask->origin.folder || mask->target[0] == '~')
        return mask->target;
    return path_join(arena, mask->origin.folder, mask->target);
}

const char *proxy_stored_name(const struct policy_mask *mask, bool is_file)
{
    return mask->secret || mask->command.count || is_file ? mask->secret : mask->target;
}

bool proxy_send_policy(int socket, const struct policy *policy)
{
    struct arena arena = {0};
    bool sent =
        proxy_send_encoded_policy(socket, policy_encode(&arena, policy, POLICY_WITH_PASSWORDS));

    arena_free(&arena);
    return sent;
}
