"""Staff members, their invitations and their API tokens."""
