/* What Copilot's keys mean in the sandbox's own. */
#pragma once

#include "lib/policy/schema/reader.h"

/* Whether a file that its place does not identify is Copilot's. */
bool copilot_wrote(const struct node *root);

/* Whether a member only wraps more keys of its group, as "overridable" does. */
bool copilot_is_wrapper(const struct node *member);

void copilot_bypass(struct reader *reader, const struct setting *setting);
void copilot_read_write(struct reader *reader, const struct setting *setting);
void copilot_read_only(struct reader *reader, const struct setting *setting);
void copilot_deny_path(struct reader *reader, const struct setting *setting);
void copilot_outbound(struct reader *reader, const struct setting *setting);
void copilot_local_network(struct reader *reader, const struct setting *setting);
void copilot_block(struct reader *reader, const struct setting *setting);
bool copilot_read_proxy(struct reader *reader, const struct node *node, const struct key *key);

/* Adds what a whole file of Copilot's implies. */
void copilot_finish(struct reader *reader);

/* An entry for allowedDomains, and the layer on whose authority it stands. */
struct copilot_host {
    struct setting setting;
    const struct layer *layer;
};

typedef VEC(struct copilot_host) copilot_host_list;

/* copilot_hosts.c: what allowOutbound and allowedHosts leave once each layer has narrowed them. */
copilot_host_list copilot_hosts(policy_remarks *remarks, struct arena *arena,
                                const layer_list *layers);
