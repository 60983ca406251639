"""The menu's pages. To add one, subclass `Page`, and list it in `menu.TABS` if it has a tab."""
