"""The commands that constrain a horizontal or a vertical element."""
