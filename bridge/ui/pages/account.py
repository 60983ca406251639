"""The page for signing in to Overte, and out."""

from collections.abc import Callable

from worldbridge.app.application import App
from worldbridge.base.responder import Responder
from worldbridge.scene_sync.overte.account import AccountError, log_out, stored_account
from worldbridge.scene_sync.source.chat import as_line
from worldbridge.system.sign_in import SignedIn, SignIn
from worldbridge.ui.pages.page import Page
from worldbridge.ui.panel import Area
from worldbridge.ui.text_field import TextField
from worldbridge.ui.widgets import Caption, Choice, Layout, Note, rows_in, sentence

_LONGEST = 256
_PATIENCE = 60.0
_ONE_KEY = "An account has one key, so this signs any other Overte program out of it."


class AccountPage(Page):
    title = "Account"

    def __init__(self, app: App, turn_to: Callable[[Page], None]) -> None:
        super().__init__(app, turn_to)
        self._child = Responder("worldbridge.system.sign_in:main", SignedIn, patience=_PATIENCE)
        self._name = TextField("Overte user name", longest=_LONGEST, on_enter=self._ask_password)
        self._password = TextField(
            "Password", longest=_LONGEST, secret=True, on_enter=self._sign_in
        )
        self._user = ""

    def refresh(self) -> None:
        super().refresh()
        try:
            self._user = as_line(account.user) if (account := stored_account()) else ""
        except AccountError:
            self._user, self.remark = "", "The stored account cannot be read. Sign in again."

    def leave(self) -> None:
        """A sign-in that has begun goes on, since its new key may have displaced the old."""
        self._password.clear()
        self.field = None

    def lay_out(self, area: Area) -> Layout:
        if (answer := self._child.poll()) is not None:
            self._child.stop()
            self.refresh()
            signed_in = "Signed in. Domains will know you from your next visit."
            self.remark = sentence(answer) if isinstance(answer, str) else signed_in
        first, second, third, fourth, *_ = rows_in(area)
        if self._child.waiting:
            yield first, Note("Signing in…")
        elif self._user:
            yield first, Caption(self._user, "signed in to Overte")
            yield second, Choice("Sign out", self._sign_out)
        elif self.app.offline:
            yield first, Note("Nobody can sign in: Worldbridge was told to stay offline.")
        else:
            yield first, self._name
            yield second, self._password
            yield third, Choice("Sign in", self._sign_in, current=True)
            yield fourth, Note(_ONE_KEY)

    def _ask_password(self, _: str) -> None:
        self.field = self._password

    def _sign_in(self, _: str = "") -> None:
        name, password = self._name.text.strip(), self._password.text
        if name and password:
            self._child.ask(SignIn(self.app.settings.overte.directory, name, password))
            self.turn_to(self)
        else:
            self.remark = "Both a user name and a password are needed."

    def _sign_out(self) -> None:
        try:
            log_out()
        except OSError as error:
            self.remark = f"Not signed out: {error}"
        else:
            self._user, self.remark = "", "Signed out. You are a guest from your next visit."
