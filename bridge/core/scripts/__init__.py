"""The visitor as the scripts of a world meet them. The scripts themselves run in its source."""
