def losses(old, new, place=""):
    """Where `new` lacks or changes something in `old`. It may add fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            at for name in old for at in losses(old[name], new.get(name, ...), f"{place}.{name}")
        ]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [at for pair in zip(old, new, strict=True) for at in losses(*pair, f"{place}[]")]
    return [] if old == new else [place]
