"""The set-up script, which `bundle.py` joins into one file for Python 3.9.

These modules share one namespace there. They import only the standard library and each other, by
`from … import name`, and no two may define the same name.
"""
