"""What all sources share: their process, their session, and the changes that they send."""
