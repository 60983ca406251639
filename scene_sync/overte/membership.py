"""Getting admitted to a domain and staying in it: signing in, and checking in once a second."""

from collections.abc import Callable

from worldbridge.scene_sync.overte import domain_messages
from worldbridge.scene_sync.overte.domain_messages import BAD_LOGIN, DomainList, Introduction
from worldbridge.scene_sync.overte.events import Denied
from worldbridge.scene_sync.overte.packets import Kind
from worldbridge.scene_sync.overte.protocols import Protocol

_CHECK_IN_PAUSE = 1.0
_FORGOTTEN_AFTER = 2.5
_LOGIN_TRIES = 3
_LOGIN_TIMEOUT = 5.0


class Membership:
    def __init__(
        self,
        protocol: Protocol,
        me: Introduction,
        roles: bytes,
        send: Callable[[Kind, bytes], None],
        now: float,
    ) -> None:
        """`roles` are those of the servers that the domain should list for us."""
        self._protocol, self._me, self._roles, self._send = protocol, me, roles, send
        self.latest: DomainList | None = None
        """The newest answer to a check-in. It is None until we are admitted."""
        self.heard = now
        """When the domain last answered."""
        self._token: bytes | None = None
        self._token_since = now
        self._failed_logins = 0
        self._check_in_due = 0.0

    @property
    def session_id(self) -> bytes:
        return self.latest.session_id if self.latest else bytes(16)

    @property
    def permissions(self) -> int:
        return self.latest.permissions if self.latest else 0

    def tick(self, now: float, servers_heard: float) -> None:
        """`servers_heard` is when any other server of the domain last sent us a packet."""
        if now < self._check_in_due:
            return
        self._check_in_due = now + _CHECK_IN_PAUSE
        me, roles, time = self._me, self._roles, int(now * 1e6)
        # A domain that has restarted, or took our request twice, ignores the session that we hold.
        if self.latest and now - max(self.heard, servers_heard) < _FORGOTTEN_AFTER:
            self._send(Kind.LIST_REQUEST, domain_messages.list_request(me, roles, time))
        else:
            request = domain_messages.connect_request(me, roles, self._protocol, time, self._token)
            self._send(Kind.CONNECT_REQUEST, request)

    def accept_list(self, listed: DomainList, now: float) -> bool:
        """Returns False for a list that a newer one has overtaken."""
        if self.latest and _times(listed) < _times(self.latest):
            return False
        self.latest, self.heard, self._token = listed, now, None
        return True

    def accept_token(self, token: bytes, now: float) -> None:
        """Takes the token that the next connect request must sign."""
        if self._token is None:
            self._check_in_due = 0.0
            self.heard = self._token_since = now
        self._token = token

    def accept_denial(self, denial: Denied, now: float) -> bool:
        """Returns whether it is final. A domain that holds an old key of ours denies us once."""
        self.heard = now
        self._failed_logins += denial.code == BAD_LOGIN
        return denial.code != BAD_LOGIN or self._failed_logins >= _LOGIN_TRIES

    def login_timed_out(self, now: float, patience: float) -> bool:
        return self._token is not None and now - self._token_since > min(_LOGIN_TIMEOUT, patience)

    def leave(self) -> None:
        if self.latest:
            self._send(Kind.DISCONNECT, b"")


def _times(listed: DomainList) -> tuple[int, int]:
    return listed.echoed_time, listed.server_time
