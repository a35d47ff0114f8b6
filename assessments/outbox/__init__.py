"""Mail and webhooks that wait in a table until they are delivered."""
