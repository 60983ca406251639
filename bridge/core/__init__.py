"""What happens in a world. No GL, no sockets, no clock."""
