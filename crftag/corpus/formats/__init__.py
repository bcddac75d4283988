"""One file for each corpus format, and the table that lists them."""
