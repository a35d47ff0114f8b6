"""A file for each coding tool: how it is recognised, read and set up."""
