"""`worldbridge`, whose mirror draws ten frames a second. Xvfb has no refresh rate to set."""

from unittest import mock

from worldbridge import cli

if __name__ == "__main__":
    with mock.patch("worldbridge.xr.desktop.mirror._USUAL_HERTZ", 10):
        cli.main()
