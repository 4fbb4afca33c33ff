#include "capture/linux/waits/sockets.h"

#include "base/text.h"
#include "capture/linux/proc.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

/* The kernel fills no more than this at a time. */
enum { REPLY_SIZE = 32 * KIB };

enum socket_protocol socket_protocol_named(const char *name)
{
    static const char *const names[] = {"TCP", "TCPv6", "UDP", "UDPv6"};
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        if (strcmp(name, names[index]) == 0) {
            return (enum socket_protocol)index;
        }
    }
    return text_starts_with(name, "UNIX") ? SOCKET_UNIX : SOCKET_OTHER;
}

static bool is_tcp(enum socket_protocol protocol)
{
    return protocol == SOCKET_TCP || protocol == SOCKET_TCP6;
}

/* An IPv4 address reads the same on an IPv6 socket, so that the two ends can be matched. */
static const char *format_address(struct arena *arena, int family, const uint32_t words[4],
                                  uint16_t port)
{
    bool is_mapped = family == AF_INET6 && !words[0] && !words[1] && words[2] == htonl(UINT16_MAX);
    bool is_ipv4 = is_mapped || family != AF_INET6;
    char text[INET6_ADDRSTRLEN] = "";
    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, is_mapped ? &words[3] : words, text, sizeof(text));
    return port == 0 ? NULL : arena_printf(arena, is_ipv4 ? "%s:%u" : "[%s]:%u", text, ntohs(port));
}

static uint64_t hash_ends(const char *local, const char *peer)
{
    return 3 * bytes_hash(bytes_of_string(local)) + bytes_hash(bytes_of_string(peer));
}

static void parse_internet(struct sockets *sockets, enum socket_protocol protocol,
                           struct bytes body)
{
    struct inet_diag_msg message;
    if (body.size < sizeof(message)) {
        return;
    }
    memcpy(&message, body.data, sizeof(message));
    const struct inet_diag_sockid *id = &message.id;
    struct socket_entry *socket = ARENA_NEW(&sockets->arena, struct socket_entry, 1);
    *socket = (struct socket_entry){
        .inode = message.idiag_inode,
        .local =
            format_address(&sockets->arena, message.idiag_family, id->idiag_src, id->idiag_sport),
        .peer =
            format_address(&sockets->arena, message.idiag_family, id->idiag_dst, id->idiag_dport),
        .receive_queue = message.idiag_rqueue,
        .send_queue = message.idiag_wqueue,
        .port = id->idiag_sport,
        .is_listening = message.idiag_state == TCP_LISTEN,
        .is_connecting = message.idiag_state == TCP_SYN_SENT,
    };
    *map_slot(&sockets->by_inode, socket->inode) = socket;
    if (socket->is_listening) {
        *map_slot(&sockets->listeners_by_port, socket->port) = socket;
    } else if (is_tcp(protocol) && socket->local && socket->peer) {
        socket->may_have_local_peer =
            text_starts_with(socket->peer, "127.") ||
            memcmp(id->idiag_src, id->idiag_dst, sizeof(id->idiag_src)) == 0;
        *map_slot(&sockets->by_ends, hash_ends(socket->local, socket->peer)) = socket;
    }
}

/* An abstract name starts with a zero byte, which ss(8) shows as "@". */
static const char *format_name(struct arena *arena, struct bytes name)
{
    char *text = arena_text(arena, name.data, name.size);
    for (size_t index = 0; name.size > 0 && name.data[0] == 0 && index < name.size; index++) {
        if (text[index] == '\0') {
            text[index] = '@';
        }
    }
    return *text ? text : NULL;
}

static void parse_unix(struct sockets *sockets, struct bytes body)
{
    struct unix_diag_msg message;
    if (body.size < sizeof(message)) {
        return;
    }
    memcpy(&message, body.data, sizeof(message));
    struct socket_entry *socket = ARENA_NEW(&sockets->arena, struct socket_entry, 1);
    socket->inode = message.udiag_ino;
    socket->is_listening = message.udiag_state == TCP_LISTEN;
    struct nlattr header;
    for (size_t at = sizeof(message); at + sizeof(header) <= body.size;
         at += align_up(header.nla_len, NLA_ALIGNTO)) {
        memcpy(&header, body.data + at, sizeof(header));
        if (header.nla_len < sizeof(header) || header.nla_len > body.size - at) {
            break;
        }
        struct bytes value = {body.data + at + sizeof(header), header.nla_len - sizeof(header)};
        uint32_t numbers[2] = {0};
        memcpy(numbers, value.data, min_u64(value.size, sizeof(numbers)));
        if (header.nla_type == UNIX_DIAG_NAME) {
            socket->local = format_name(&sockets->arena, value);
        } else if (header.nla_type == UNIX_DIAG_PEER) {
            socket->peer_inode = numbers[0];
        } else if (header.nla_type == UNIX_DIAG_RQLEN) {
            socket->receive_queue = numbers[0];
            socket->send_queue = numbers[1];
        }
    }
    *map_slot(&sockets->by_inode, socket->inode) = socket;
}

bool sockets_parse(struct sockets *sockets, enum socket_protocol protocol, struct bytes reply)
{
    struct nlmsghdr header;
    for (size_t at = 0; at + sizeof(header) <= reply.size;
         at += align_up(header.nlmsg_len, NLMSG_ALIGNTO)) {
        memcpy(&header, reply.data + at, sizeof(header));
        if (header.nlmsg_type != SOCK_DIAG_BY_FAMILY || header.nlmsg_len < sizeof(header) ||
            header.nlmsg_len > reply.size - at) {
            return false;
        }
        struct bytes body = {reply.data + at + sizeof(header), header.nlmsg_len - sizeof(header)};
        if (protocol == SOCKET_UNIX) {
            parse_unix(sockets, body);
        } else {
            parse_internet(sockets, protocol, body);
        }
    }
    return reply.size > 0;
}

static int open_here(void)
{
    return socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
}

/* Replaces the namespace's descriptor with that of a socket in it. */
static void *open_there(void *argument)
{
    int *descriptor = argument;
    *descriptor = setns(*descriptor, CLONE_NEWNET) == 0 ? open_here() : -1;
    return NULL;
}

/* A socket stays in the namespace where it was made, so only a passing thread has to enter it. */
static int open_netlink(const struct sockets *sockets)
{
    if (!sockets->is_foreign) {
        return open_here();
    }
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/ns/net", sockets->pid);
    AUTO_CLOSE int namespace = open(path, O_RDONLY | O_CLOEXEC);
    int descriptor = namespace;
    pthread_t thread;
    return pthread_create(&thread, NULL, open_there, &descriptor) == 0 &&
                   pthread_join(thread, NULL) == 0
               ? descriptor
               : -1;
}

static bool send_request(int netlink, enum socket_protocol protocol, uint32_t states)
{
    struct {
        struct nlmsghdr header;
        union {
            struct inet_diag_req_v2 internet;
            struct unix_diag_req local;
        };
    } request = {.header = {.nlmsg_len = sizeof(request),
                            .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                            .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP}};
    if (protocol == SOCKET_UNIX) {
        request.local.sdiag_family = AF_UNIX;
        request.local.udiag_states = states;
        request.local.udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN;
    } else {
        bool is_ipv4 = protocol == SOCKET_TCP || protocol == SOCKET_UDP;
        request.internet.sdiag_family = is_ipv4 ? AF_INET : AF_INET6;
        request.internet.sdiag_protocol = is_tcp(protocol) ? IPPROTO_TCP : IPPROTO_UDP;
        request.internet.idiag_states = states;
    }
    return send(netlink, &request, sizeof(request), 0) == sizeof(request);
}

/* TCP's listeners are a small table of their own, and all that an idle server needs. */
static void list(struct sockets *sockets, enum socket_protocol protocol, bool listeners)
{
    unsigned table = 1U << (2 * protocol + listeners);
    if (sockets->listed & table) {
        return;
    }
    sockets->listed |= table;
    /* No descriptor refers to a socket that has been closed, and there may be very many. */
    uint32_t connections =
        (1U << (TCP_CLOSING + 1)) - 1 - (1U << TCP_LISTEN) - (1U << TCP_TIME_WAIT);
    uint32_t states = listeners ? 1U << TCP_LISTEN : is_tcp(protocol) ? connections : UINT32_MAX;
    AUTO_CLOSE int netlink = open_netlink(sockets);
    uint8_t reply[REPLY_SIZE];
    for (bool more = send_request(netlink, protocol, states); more;) {
        ssize_t size = recv(netlink, reply, sizeof(reply), MSG_DONTWAIT);
        more = size > 0 && sockets_parse(sockets, protocol, (struct bytes){reply, (size_t)size});
    }
}

const struct socket_entry *sockets_find(struct sockets *sockets, enum socket_protocol protocol,
                                        uint64_t inode)
{
    if (is_tcp(protocol)) {
        list(sockets, protocol, true);
    }
    if (protocol != SOCKET_OTHER && !map_get(&sockets->by_inode, inode)) {
        list(sockets, protocol, false);
    }
    return map_get(&sockets->by_inode, inode);
}

const struct socket_entry *sockets_find_peer(struct sockets *sockets, enum socket_protocol protocol,
                                             const struct socket_entry *socket)
{
    if (!socket->may_have_local_peer) {
        return socket->peer_inode ? map_get(&sockets->by_inode, socket->peer_inode) : NULL;
    }
    uint64_t key = hash_ends(socket->peer, socket->local);
    if (!map_get(&sockets->by_ends, key)) {
        list(sockets, protocol == SOCKET_TCP ? SOCKET_TCP6 : SOCKET_TCP, false);
    }
    const struct socket_entry *peer = map_get(&sockets->by_ends, key);
    return peer && strcmp(peer->local, socket->peer) == 0 && strcmp(peer->peer, socket->local) == 0
               ? peer
               : NULL;
}

bool sockets_is_inbound(struct sockets *sockets, enum socket_protocol protocol,
                        const struct socket_entry *socket)
{
    if (protocol == SOCKET_UNIX) {
        return socket->local && socket->peer_inode;
    }
    return is_tcp(protocol) && socket->peer && map_get(&sockets->listeners_by_port, socket->port);
}

void sockets_deinit(struct sockets *sockets)
{
    map_deinit(&sockets->by_inode);
    map_deinit(&sockets->by_ends);
    map_deinit(&sockets->listeners_by_port);
    arena_deinit(&sockets->arena);
}
