"""The candidate's pages, and the set-up of their coding tool."""
