"""A reader for each format of table, and the writing of files."""
