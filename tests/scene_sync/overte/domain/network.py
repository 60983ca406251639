"""Two bad networks for the test domain: loopback UDP, and one in memory with its own clock."""

import heapq
import itertools
import random
import selectors
import socket
import threading
import time
from contextlib import suppress


class Network:
    """`loss` is the share of datagrams lost, in each direction; as many are late, and doubled."""

    def __init__(self, loss=0.0, seed=0):
        self.loss, self.random = loss, random.Random(seed)
        self.servers, self.pending, self.order = {}, [], itertools.count()
        self.blocked = lambda datagram: False

    def carry(self, datagram, deliver):
        chance = self.random.random
        if chance() < self.loss or self.blocked(datagram):
            return
        for _ in range(1 + (chance() < self.loss)):
            delay = chance() * 0.08 if chance() < self.loss else 0.0
            heapq.heappush(self.pending, (self.now + delay, next(self.order), deliver, datagram))

    def step(self):
        for server in list(self.servers.values()):
            server.tick()
        while self.pending and self.pending[0][0] <= self.now:
            _, _, deliver, datagram = heapq.heappop(self.pending)
            deliver(datagram)

    def arrive(self, datagram, source, target):
        if server := self.servers.get(target):
            server.receive(datagram, source)


class Simulated(Network):
    now = 1.8e9
    pace = 0.02
    """The seconds from one step to the next."""

    def listen(self, server):
        address = "127.0.0.1", 1000 + next(self.order)
        self.servers[address] = server
        return address

    def unlisten(self, address):
        del self.servers[address]

    def transmit(self, datagram, source, target):
        self.carry(datagram, lambda data: self.arrive(data, source, target))

    def run(self, seconds, until=lambda: False):
        end = self.now + seconds
        while self.now < end and not until():
            self.now += self.pace
            self.step()
        return until()


class Loopback(Network):
    """Runs in a thread while it is entered. Hold `lock` to change what it serves."""

    def __init__(self, loss=0.0, seed=0):
        super().__init__(loss, seed)
        self.lock, self.selector = threading.RLock(), selectors.DefaultSelector()
        self.sockets, self.running = {}, True
        self.mappings = None
        """With a dictionary here, clients are behind a router that changes their ports."""
        self.thread = threading.Thread(target=self.serve, daemon=True)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        survived, self.running = self.thread.is_alive(), False
        self.thread.join()
        for address in list(self.sockets):
            self.unlisten(address)
        self.selector.close()
        assert survived, "a server met a packet that it could not read"

    @property
    def now(self):
        return time.time()

    def listen(self, server):
        with self.lock:
            port = socket.socket(type=socket.SOCK_DGRAM)
            port.bind(("127.0.0.1", 0))
            port.setblocking(False)
            address = port.getsockname()
            self.sockets[address] = port
            self.selector.register(port, selectors.EVENT_READ, address)
            self.servers[address] = server
            return address

    def unlisten(self, address):
        del self.servers[address]
        self.selector.unregister(self.sockets[address])
        self.sockets.pop(address).close()

    def transmit(self, datagram, source, target):
        assert target[0] == "127.0.0.1"
        if self.mappings is not None and (target := self.mappings.get(target)) is None:
            return
        self.carry(
            datagram,
            lambda data: source in self.sockets and self.sockets[source].sendto(data, target),
        )

    def seen_as(self, source):
        if self.mappings is None:
            return source
        self.mappings[outside := (source[0], source[1] - 1000)] = source
        return outside

    def serve(self):
        while self.running:
            ready = self.selector.select(0.005)
            with self.lock:
                for key, _ in ready:
                    with suppress(OSError):
                        while True:
                            datagram, source = key.fileobj.recvfrom(2048)
                            source = self.seen_as(source)
                            self.carry(
                                datagram, lambda d, s=source, t=key.data: self.arrive(d, s, t)
                            )
                self.step()
