"""The admins' pages. `registry.py` lists the models that have them, and `urls.py` the rest."""
