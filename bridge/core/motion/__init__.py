"""What moves by itself: behaviours, a server's velocities, and billboards."""
