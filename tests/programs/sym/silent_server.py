"""Accepts connections on the loopback and never answers. Prints its port, then each request."""

import socket

server = socket.create_server(("127.0.0.1", 0))
print("ready", server.getsockname()[1], flush=True)
held = []
while True:
    held.append(server.accept()[0])
    print(held[-1].recv(4096).decode().partition("\r")[0], flush=True)
