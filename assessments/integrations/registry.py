"""The systems, by the `kind` of an integration. Pages show a kind with a capital letter."""

from assessments.integrations import ashby, greenhouse

SYSTEMS = {"greenhouse": greenhouse.SYSTEM, "ashby": ashby.SYSTEM}
