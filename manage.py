#!/usr/bin/env python
from hermes.cli import main

if __name__ == "__main__":
    main()
