"""Wording that rules and hovers share."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith(('h', 's')) else 's'}"
