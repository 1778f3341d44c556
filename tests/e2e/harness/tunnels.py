"""Forward proxies: CONNECT, plain or over TLS, and SOCKS5. They take every host for loopback."""

import base64
import contextlib
import http.client
import selectors
import socket
import socketserver
import ssl
import threading


class Tunnel(socketserver.ThreadingTCPServer):
    """A context manager. `login` is the `user:password` that it demands; `hosts` are those it connected."""

    daemon_threads = True

    def __init__(self, scheme, *, login="", pair=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.scheme, self.login, self.hosts, self.tls = scheme, login, [], None
        self.address = f"127.0.0.1:{self.server_address[1]}"
        if pair:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain(*pair)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        tunnel = self.server
        with contextlib.suppress(OSError, ValueError), contextlib.ExitStack() as stack:
            client = self.request
            if tunnel.tls:
                client = stack.enter_context(tunnel.tls.wrap_socket(client, server_side=True))
            stream = stack.enter_context(client.makefile("rb"))
            greet = _socks if tunnel.scheme == "socks5" else _connect
            host, port, welcome = greet(client, stream, tunnel.login)
            upstream = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            tunnel.hosts.append(host)
            client.sendall(welcome)
            _relay(client, upstream)


def _relay(client, upstream):
    """On one thread, since a TLS socket cannot be read and written at once."""
    with selectors.DefaultSelector() as selector:
        selector.register(client, selectors.EVENT_READ, upstream)
        selector.register(upstream, selectors.EVENT_READ, client)
        while True:
            for key, _ in selector.select():
                if not (data := key.fileobj.recv(65536)):
                    return
                key.data.sendall(data)


def _connect(client, stream, login):
    _, target, _ = stream.readline().decode().split()
    headers = http.client.parse_headers(stream)
    if login and headers["Proxy-Authorization"] != f"Basic {base64.b64encode(login.encode()).decode()}":
        client.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
        raise ConnectionRefusedError
    host, _, port = target.rpartition(":")
    return host, int(port), b"HTTP/1.1 200 OK\r\n\r\n"


def _socks(client, stream, login):
    def counted():
        return stream.read(int.from_bytes(stream.read(1)))

    stream.read(1)
    counted()
    client.sendall(b"\x05\x02" if login else b"\x05\x00")
    if login:
        stream.read(1)
        if counted() + b":" + counted() != login.encode():
            client.sendall(b"\x01\x01")
            raise ConnectionRefusedError
        client.sendall(b"\x01\x00")
    by_name = stream.read(4).endswith(b"\x03")
    host = counted().decode() if by_name else socket.inet_ntoa(stream.read(4))
    return host, int.from_bytes(stream.read(2)), b"\x05\x00\x00\x01" + bytes(6)
