/*
 * The sockets of one network namespace, from the kernel's sock_diag. It cannot look an Internet
 * socket up by inode, so each table is listed whole, once, when it is first needed.
 */
#pragma once

#include "base/map.h"

#include <sys/types.h>

enum socket_protocol {
    SOCKET_TCP,
    SOCKET_TCP6,
    SOCKET_UDP,
    SOCKET_UDP6,
    SOCKET_UNIX,
    SOCKET_OTHER
};

struct socket_entry {
    uint64_t inode;
    const char *local, *peer; /* "10.0.0.7:5432", or a Unix socket's name; NULL for none */
    uint64_t peer_inode;      /* of a Unix socket */
    uint32_t receive_queue, send_queue;
    uint16_t port;
    bool is_listening, is_connecting;
    bool may_have_local_peer;
};

/* Zero, with `pid` set to a process in the namespace, is valid. */
struct sockets {
    pid_t pid;
    bool is_foreign; /* the namespace is not this program's */
    unsigned listed; /* a bit for each table */
    struct map by_inode, by_ends, listeners_by_port;
    struct arena arena;
};

/* From the name that the kernel gives as the attribute system.sockprotoname. */
enum socket_protocol socket_protocol_named(const char *name);

/* NULL if it is not found. */
const struct socket_entry *sockets_find(struct sockets *sockets, enum socket_protocol protocol,
                                        uint64_t inode);
/* The other end, if it is on this machine and in this namespace; or NULL. */
const struct socket_entry *sockets_find_peer(struct sockets *sockets, enum socket_protocol protocol,
                                             const struct socket_entry *socket);
/* Whether a connected socket came from `accept`. */
bool sockets_is_inbound(struct sockets *sockets, enum socket_protocol protocol,
                        const struct socket_entry *socket);
/* Adds the sockets in one reply. Returns whether more replies follow. */
bool sockets_parse(struct sockets *sockets, enum socket_protocol protocol, struct bytes reply);
void sockets_deinit(struct sockets *sockets);
