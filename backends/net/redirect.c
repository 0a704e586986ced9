#include "backends/net/redirect.h"

#include "backends/net/netlink.h"
#include "lib/base/io.h"
#include "lib/wire/held_calls.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <linux/rtnetlink.h>

enum {
    LOOPBACK_INDEX = 1,
    NAT_PRIORITY = -100,
    LOG_GROUP = 1,
    LOGGED_BYTES = 128,          /* the headers */
    LOG_BACKLOG_BYTES = 4 << 20, /* the kernel cuts this down to net.core.rmem_max */
};

static const char table[] = "sbxsh";
static const char chain[] = "out";

static const struct family {
    uint8_t number;
    uint8_t size;
    uint8_t localhost[16];
    uint8_t second[16];
    uint32_t loopback_size; /* the bytes that all loopback addresses share */
    uint32_t destination;   /* its offset in a packet */
    uint32_t ttl;           /* likewise */
    uint8_t route_type;     /* IPv6 takes only a local route through loopback */
} ipv4 = {AF_INET, 4, {127, 0, 0, 1}, {127, 0, 0, 2}, 1, 16, 8, RTN_UNICAST},
  ipv6 = {AF_INET6, 16, {[15] = 1}, {0xfe, 0x80, [15] = 1}, 16, 24, 7, RTN_LOCAL};

static int open_netlink(int protocol)
{
    return socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);
}

/* With localhost alone, getaddrinfo under AI_ADDRCONFIG takes the family for unusable. */
static bool add_address(int socket, const struct family *family)
{
    struct ifaddrmsg head = {family->number, (uint8_t)(family->size * 8),
                             IFA_F_NODAD | IFA_F_PERMANENT, RT_SCOPE_HOST, LOOPBACK_INDEX};
    struct netlink request = {0};

    netlink_begin(&request, RTM_NEWADDR, NLM_F_CREATE, &head, sizeof(head));
    netlink_put(&request, IFA_LOCAL, family->second, family->size);
    return netlink_send(&request, socket);
}

/* A packet needs a route before any rule sees it. */
static bool add_route(int socket, const struct family *family)
{
    struct rtmsg head = {.rtm_family = family->number,
                         .rtm_table = RT_TABLE_MAIN,
                         .rtm_protocol = RTPROT_STATIC,
                         .rtm_scope = RT_SCOPE_LINK,
                         .rtm_type = family->route_type};
    struct netlink request = {0};

    netlink_begin(&request, RTM_NEWROUTE, NLM_F_CREATE, &head, sizeof(head));
    netlink_put(&request, RTA_OIF, &(uint32_t){LOOPBACK_INDEX}, sizeof(uint32_t));
    netlink_put(&request, RTA_PREFSRC, family->localhost, family->size);
    return netlink_send(&request, socket);
}

/* An expression of a rule, and the attributes that are still open in it. */
struct expression {
    size_t element;
    size_t data;
};

static struct expression open_expression(struct netlink *request, const char *name)
{
    size_t element = netlink_open(request, NFTA_LIST_ELEM);

    netlink_put_text(request, NFTA_EXPR_NAME, name);
    return (struct expression){element, netlink_open(request, NFTA_EXPR_DATA)};
}

static void close_expression(struct netlink *request, struct expression expression)
{
    netlink_close(request, expression.data);
    netlink_close(request, expression.element);
}

static void put_value(struct netlink *request, int type, const void *value, size_t size)
{
    size_t data = netlink_open(request, type);

    netlink_put(request, NFTA_DATA_VALUE, value, size);
    netlink_close(request, data);
}

static void put_compare(struct netlink *request, enum nft_cmp_ops how, const void *value,
                        size_t size)
{
    struct expression compare = open_expression(request, "cmp");

    netlink_put_big_endian(request, NFTA_CMP_SREG, NFT_REG_1);
    netlink_put_big_endian(request, NFTA_CMP_OP, how);
    put_value(request, NFTA_CMP_DATA, value, size);
    close_expression(request, compare);
}

static void put_verdict(struct netlink *request, uint32_t code)
{
    struct expression immediate = open_expression(request, "immediate");

    netlink_put_big_endian(request, NFTA_IMMEDIATE_DREG, NFT_REG_VERDICT);
    size_t data = netlink_open(request, NFTA_IMMEDIATE_DATA);
    size_t verdict = netlink_open(request, NFTA_DATA_VERDICT);
    netlink_put_big_endian(request, NFTA_VERDICT_CODE, code);
    netlink_close(request, verdict);
    netlink_close(request, data);
    close_expression(request, immediate);
}

static void begin(struct netlink *request, const struct family *family, int type, int flags)
{
    netlink_begin(request, NFNL_SUBSYS_NFTABLES << 8 | type, NLM_F_CREATE | flags,
                  &(struct nfgenmsg){.nfgen_family = family->number}, sizeof(struct nfgenmsg));
}

/* The rule goes last with NLM_F_APPEND, and else first. */
static size_t open_rule(struct netlink *request, const struct family *family, int flags)
{
    begin(request, family, NFT_MSG_NEWRULE, flags);
    netlink_put_text(request, NFTA_RULE_TABLE, table);
    netlink_put_text(request, NFTA_RULE_CHAIN, chain);
    return netlink_open(request, NFTA_RULE_EXPRESSIONS);
}

/* table FAMILY sbxsh { chain out { type nat hook output priority -100; policy drop; } } */
static void put_chain(struct netlink *request, const struct family *family)
{
    begin(request, family, NFT_MSG_NEWTABLE, 0);
    netlink_put_text(request, NFTA_TABLE_NAME, table);

    begin(request, family, NFT_MSG_NEWCHAIN, 0);
    netlink_put_text(request, NFTA_CHAIN_TABLE, table);
    netlink_put_text(request, NFTA_CHAIN_NAME, chain);
    netlink_put_text(request, NFTA_CHAIN_TYPE, "nat");
    netlink_put_big_endian(request, NFTA_CHAIN_POLICY, NF_DROP);
    size_t hook = netlink_open(request, NFTA_CHAIN_HOOK);
    netlink_put_big_endian(request, NFTA_HOOK_HOOKNUM, NF_INET_LOCAL_OUT);
    netlink_put_big_endian(request, NFTA_HOOK_PRIORITY, (uint32_t)NAT_PRIORITY);
    netlink_close(request, hook);
}

/* Compares bytes of the IP header. */
static void put_header_test(struct netlink *request, uint32_t offset, enum nft_cmp_ops how,
                            const void *value, uint32_t size)
{
    struct expression load = open_expression(request, "payload");

    netlink_put_big_endian(request, NFTA_PAYLOAD_DREG, NFT_REG_1);
    netlink_put_big_endian(request, NFTA_PAYLOAD_BASE, NFT_PAYLOAD_NETWORK_HEADER);
    netlink_put_big_endian(request, NFTA_PAYLOAD_OFFSET, offset);
    netlink_put_big_endian(request, NFTA_PAYLOAD_LEN, size);
    close_expression(request, load);
    put_compare(request, how, value, size);
}

/* meta l4proto tcp */
static void put_tcp_test(struct netlink *request)
{
    struct expression load = open_expression(request, "meta");

    netlink_put_big_endian(request, NFTA_META_DREG, NFT_REG_1);
    netlink_put_big_endian(request, NFTA_META_KEY, NFT_META_L4PROTO);
    close_expression(request, load);
    put_compare(request, NFT_CMP_EQ, &(uint8_t){IPPROTO_TCP}, 1);
}

/* daddr LOOPBACK accept */
static void put_loopback_rule(struct netlink *request, const struct family *family)
{
    size_t rule = open_rule(request, family, NLM_F_APPEND);

    put_header_test(request, family->destination, NFT_CMP_EQ, family->localhost,
                    family->loopback_size);
    put_verdict(request, NF_ACCEPT);
    netlink_close(request, rule);
}

/* daddr != LOOPBACK meta l4proto tcp ttl != HELD_RELEASE_TTL log group 1 queue-threshold 1 drop */
static void put_hold_rule(struct netlink *request, const struct family *family)
{
    size_t rule = open_rule(request, family, 0);

    put_header_test(request, family->destination, NFT_CMP_NEQ, family->localhost,
                    family->loopback_size);
    put_tcp_test(request);
    put_header_test(request, family->ttl, NFT_CMP_NEQ, &(uint8_t){HELD_RELEASE_TTL}, 1);
    struct expression log = open_expression(request, "log");
    netlink_put(request, NFTA_LOG_GROUP, &(uint16_t){htons(LOG_GROUP)}, sizeof(uint16_t));
    netlink_put(request, NFTA_LOG_QTHRESHOLD, &(uint16_t){htons(1)}, sizeof(uint16_t));
    close_expression(request, log);
    put_verdict(request, NF_DROP);
    netlink_close(request, rule);
}

/* meta l4proto tcp redirect to :PORT */
static void put_redirect_rule(struct netlink *request, const struct family *family, uint16_t port)
{
    size_t rule = open_rule(request, family, NLM_F_APPEND);

    put_tcp_test(request);
    struct expression step = open_expression(request, "immediate");
    netlink_put_big_endian(request, NFTA_IMMEDIATE_DREG, NFT_REG_1);
    put_value(request, NFTA_IMMEDIATE_DATA, &(uint16_t){htons(port)}, sizeof(port));
    close_expression(request, step);

    step = open_expression(request, "redir");
    netlink_put_big_endian(request, NFTA_REDIR_REG_PROTO_MIN, NFT_REG_1);
    close_expression(request, step);
    netlink_close(request, rule);
}

static void put_batch_mark(struct netlink *request, int type)
{
    netlink_begin(request, type, 0, &(struct nfgenmsg){.res_id = htons(NFNL_SUBSYS_NFTABLES)},
                  sizeof(struct nfgenmsg));
}

static bool add_rules(int socket, const struct family *family, uint16_t port)
{
    struct netlink request = {0};

    put_batch_mark(&request, NFNL_MSG_BATCH_BEGIN);
    put_chain(&request, family);
    put_loopback_rule(&request, family);
    put_redirect_rule(&request, family, port);
    put_batch_mark(&request, NFNL_MSG_BATCH_END);
    return netlink_send(&request, socket);
}

bool redirect_install(uint16_t port)
{
    AUTO_CLOSE int routes = open_netlink(NETLINK_ROUTE);
    AUTO_CLOSE int rules = routes < 0 ? -1 : open_netlink(NETLINK_NETFILTER);

    /* Rules come first: a route alone would deliver everything to the sandbox's own servers. */
    if (rules < 0 || !add_rules(rules, &ipv4, port) || !add_route(routes, &ipv4) ||
        !add_address(routes, &ipv4))
        return false;
    /* Without IPv6 its addresses stay unreachable. Names do not need it. */
    (void)(add_address(routes, &ipv6) && add_rules(rules, &ipv6, port) && add_route(routes, &ipv6));
    return true;
}

static bool listen_to_log(int socket)
{
    struct nfulnl_msg_config_mode mode = {htonl(LOGGED_BYTES), .copy_mode = NFULNL_COPY_PACKET};
    struct netlink request = {0};

    netlink_begin(&request, NFNL_SUBSYS_ULOG << 8 | NFULNL_MSG_CONFIG, 0,
                  &(struct nfgenmsg){.res_id = htons(LOG_GROUP)}, sizeof(struct nfgenmsg));
    netlink_put(&request, NFULA_CFG_MODE, &mode, sizeof(mode));
    netlink_put(&request, NFULA_CFG_CMD, &(uint8_t){NFULNL_CFG_CMD_BIND}, sizeof(uint8_t));
    setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &(int){LOG_BACKLOG_BYTES}, sizeof(int));
    return netlink_send(&request, socket);
}

static bool add_hold_rule(int socket, const struct family *family)
{
    struct netlink request = {0};

    put_batch_mark(&request, NFNL_MSG_BATCH_BEGIN);
    put_hold_rule(&request, family);
    put_batch_mark(&request, NFNL_MSG_BATCH_END);
    return netlink_send(&request, socket);
}

int redirect_hold(bool with_ipv6)
{
    AUTO_CLOSE int log = open_netlink(NETLINK_NETFILTER);

    if (log < 0 || !listen_to_log(log) || !add_hold_rule(log, &ipv4))
        return -1;
    /* This fails where IPv6 has no rules, and so no route. */
    (void)(with_ipv6 && add_hold_rule(log, &ipv6));
    return io_take(&log);
}
