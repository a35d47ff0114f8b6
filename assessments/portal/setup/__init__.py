"""How each coding tool is pointed at the gateway. Nothing here needs Django."""
