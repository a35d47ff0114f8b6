"""A cited account of how a candidate worked, and answers to reviewers' questions."""
