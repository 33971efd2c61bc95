"""Whether the other end of a loopback connection belongs to the account that runs this server.

The operating system knows, so the owner needs no secret. A secret would be hard to keep from other accounts: they
can read a command line, and a browser sends a cookie to every port of a host, theirs included.
"""

import os
import socket
import struct
import sys
from contextlib import suppress
from typing import NamedTuple

import psutil

# The kernel's query for one socket. sock_diag(7) has the layouts.
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_REQUEST_FLAG = 1
_ANY = 0xFFFFFFFF
_HEADER = struct.Struct("=IHHII")  # length, type, flags, sequence, sender
_QUESTION = struct.Struct("=BBxxI36sIII")  # family, protocol, states, ends, interface, cookie
_ENDS = struct.Struct("!HH16s16s")  # its own port, the remote port, its own address, the remote address
_ANSWER = struct.Struct("=4x4s56xII")  # ports, uid, inode

_connections_of = getattr(psutil.Process, "net_connections", None) or psutil.Process.connections  # before 6.0


class Address(NamedTuple):
    host: str
    port: int


def is_own_connection(client: Address, server: Address) -> bool:
    """False also when the system cannot tell, as for a connection that its client has already closed."""
    if sys.platform == "linux":
        with suppress(OSError):  # some sandboxes have no netlink, and take the slower way
            return _uid_from_kernel(client, server) == os.geteuid()
    return is_held_by_own_process(client, server)


def is_held_by_own_process(client: Address, server: Address) -> bool:
    """Look through this account's processes, which every system allows without privileges."""
    account = psutil.Process().username()
    for pid in reversed(psutil.pids()):  # a hook or a command has only just started
        with suppress(psutil.Error):  # it has ended, or is another account's
            process = psutil.Process(pid)
            if process.username() == account and _holds(process, client, server):
                return True
    return False


def _holds(process: psutil.Process, client: Address, server: Address) -> bool:
    return any(
        _plain(*connection.laddr) == client and _plain(*connection.raddr) == server
        for connection in _connections_of(process, "tcp")
        if connection.raddr
    )


def _plain(host: str, port: int) -> Address:
    """A program with an IPv6 socket reaches 127.0.0.1 under a mapped address."""
    return Address(host.removeprefix("::ffff:"), port)


def _uid_from_kernel(client: Address, server: Address) -> int | None:
    """The account that made the client's socket. /proc/net/tcp says it too, but slowly, and can skip a row."""
    family = socket.AF_INET6 if ":" in client.host else socket.AF_INET
    ends = _ENDS.pack(
        client.port, server.port, socket.inet_pton(family, client.host), socket.inet_pton(family, server.host)
    )
    question = _QUESTION.pack(family, socket.IPPROTO_TCP, _ANY, ends, 0, _ANY, _ANY)
    header = _HEADER.pack(_HEADER.size + len(question), _SOCK_DIAG_BY_FAMILY, _REQUEST_FLAG, 0, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(header + question)
        reply = kernel.recv(4096)
    _, reply_type, *_ = _HEADER.unpack_from(reply)
    if reply_type != _SOCK_DIAG_BY_FAMILY:
        raise OSError("The kernel does not know this socket.")
    ports, uid, inode = _ANSWER.unpack_from(reply, _HEADER.size)
    # A closed socket has no inode and is reported as root's. With no connection, a listener may be reported.
    if not inode or not ends.startswith(ports):
        return None
    return int(uid)
