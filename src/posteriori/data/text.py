"""The encoding of a file that is not UTF-8, and does not state another."""

_WESTERN, _CENTRAL = "Windows-1252", "Windows-1250"


def likely_encoding(data: bytes) -> str:
    """chardet's choice, from the first line and those beyond ASCII. The rest only dilute them."""
    import chardet

    lines = (line for n, line in enumerate(data.splitlines(True)) if not (n and line.isascii()))
    sample = data if b"\0" in data else b"".join(lines)  # UTF-16 has zeros
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect_all(
        sample, ignore_threshold=True, encoding_era=era, prefer_superset=True
    )
    best, scores = found[0]["encoding"], {own["encoding"]: own["confidence"] for own in found}
    is_near_tie = best == _CENTRAL and 1.5 * scores.get(_WESTERN, 0) > scores[best]  # £5 or Ł5
    return _WESTERN if is_near_tie else best or "utf-8"
