"""`worldbridge doctor`: checks of this machine's set-up, and the report that a bug needs."""
