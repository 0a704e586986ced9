#include "proxy/direct/syn.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>

/* Where the fields are in an IP header. The destination follows the source. */
static const struct layout {
    size_t ttl, protocol, source, address_size;
} layouts[] = {
    [false] = {offsetof(struct ip6_hdr, ip6_hlim), offsetof(struct ip6_hdr, ip6_nxt),
               offsetof(struct ip6_hdr, ip6_src), sizeof(struct in6_addr)},
    [true] = {offsetof(struct ip, ip_ttl), offsetof(struct ip, ip_p), offsetof(struct ip, ip_src),
              sizeof(struct in_addr)},
};

static struct tcphdr tcp_of(const struct syn *syn)
{
    struct tcphdr tcp;

    memcpy(&tcp, syn->bytes + syn->tcp, sizeof(tcp));
    return tcp;
}

bool syn_read(struct syn *syn, const uint8_t *packet, size_t length)
{
    *syn = (struct syn){0};
    memcpy(syn->bytes, packet, length < SYN_LIMIT ? length : SYN_LIMIT);
    syn->is_ipv4 = syn->bytes[0] >> 4 == IPVERSION;
    syn->tcp = syn->is_ipv4 ? (size_t)(syn->bytes[0] & 0xf) * 4 : sizeof(struct ip6_hdr);
    struct tcphdr tcp = tcp_of(syn);
    syn->length = syn->tcp + (size_t)tcp.doff * 4;
    return syn->bytes[layouts[syn->is_ipv4].protocol] == IPPROTO_TCP && tcp.syn && !tcp.ack &&
           syn->length >= syn->tcp + sizeof(tcp) && syn->length <= length;
}

void syn_destination(const struct syn *syn, struct in6_addr *address, uint16_t *port)
{
    const struct layout *layout = &layouts[syn->is_ipv4];
    const uint8_t *bytes = syn->bytes + layout->source + layout->address_size;

    if (syn->is_ipv4)
        *address = address_from_ipv4(bytes);
    else
        memcpy(address, bytes, sizeof(*address));
    *port = ntohs(tcp_of(syn).dest);
}

uint16_t syn_source_port(const struct syn *syn)
{
    return ntohs(tcp_of(syn).source);
}

bool syn_is_same(const struct syn *one, const struct syn *other)
{
    return tcp_of(one).source == tcp_of(other).source && tcp_of(one).seq == tcp_of(other).seq;
}

static uint32_t add_words(const uint8_t *bytes, size_t length)
{
    uint32_t sum = 0;

    for (size_t i = 0; i < length; i += 2)
        sum += (uint32_t)(bytes[i] << 8 | bytes[i + 1]);
    return sum;
}

/* Loopback leaves TCP's checksum unfinished. The kernel fills in IPv4's, and its length. */
static void send_packet(struct syn *packet, struct tcphdr tcp, int raw_socket)
{
    const struct layout *layout = &layouts[packet->is_ipv4];
    size_t size = packet->length - packet->tcp;
    union socket_address to;
    struct in6_addr address;
    uint16_t port;

    tcp.check = 0;
    memcpy(packet->bytes + packet->tcp, &tcp, sizeof(tcp));
    uint32_t sum = add_words(packet->bytes + layout->source, 2 * layout->address_size) +
                   IPPROTO_TCP + (uint32_t)size + add_words(packet->bytes + packet->tcp, size);
    while (sum >> 16)
        sum = (sum & 0xffff) + (sum >> 16);
    tcp.check = htons((uint16_t)~sum);
    memcpy(packet->bytes + packet->tcp, &tcp, sizeof(tcp));
    if (!packet->is_ipv4)
        memcpy(packet->bytes + offsetof(struct ip6_hdr, ip6_plen),
               &(uint16_t){htons((uint16_t)size)}, sizeof(uint16_t));
    syn_destination(packet, &address, &port);
    /* If this fails, the client repeats its packet in a second. */
    sendto(raw_socket, packet->bytes, packet->length, MSG_DONTWAIT, &to.any,
           socket_address_make(&to, &address, 0));
}

void syn_release(const struct syn *syn, int raw_socket, uint8_t ttl)
{
    struct syn packet = *syn;

    packet.bytes[layouts[syn->is_ipv4].ttl] = ttl;
    send_packet(&packet, tcp_of(syn), raw_socket);
}

void syn_refuse(const struct syn *syn, int raw_socket)
{
    const struct layout *layout = &layouts[syn->is_ipv4];
    size_t size = layout->address_size;
    struct tcphdr asked = tcp_of(syn);
    struct syn packet = *syn;

    memcpy(packet.bytes + layout->source, syn->bytes + layout->source + size, size);
    memcpy(packet.bytes + layout->source + size, syn->bytes + layout->source, size);
    packet.length = packet.tcp + sizeof(asked);
    send_packet(&packet,
                (struct tcphdr){.source = asked.dest,
                                .dest = asked.source,
                                .ack_seq = htonl(ntohl(asked.seq) + 1),
                                .doff = sizeof(asked) / 4,
                                .rst = 1,
                                .ack = 1},
                raw_socket);
}
