"""Tables of data: how cells are spelled, and how files and frames become columns of codes."""
