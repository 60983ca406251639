"""Moving an Overte world's entities by hand, and telling a domain's entity server of it."""
