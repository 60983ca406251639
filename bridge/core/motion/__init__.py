"""Motion that needs no physics: behaviours, a server's velocities, and billboards."""
