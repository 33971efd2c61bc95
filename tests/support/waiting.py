import socket
import time


def free_port():
    """A port on which nothing listens, and which no other caller in any process is given for a minute.

    The system hands out a port that was only bound and closed again at once. It holds back one whose connection was
    just closed from the listening side, yet lets a server that asks for it by number have it.
    """
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            accepted, _ = listener.accept()
            accepted.close()
    return address[1]


def eventually(check, seconds=60):
    """Wait for a true result and return it. The deadline only ends a hang; it is not a speed test."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result
