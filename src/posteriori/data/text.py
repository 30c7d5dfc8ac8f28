"""The encoding of a file that is not UTF-8, and does not state another."""

_WESTERN = "Windows-1252"
_LEAST_LEAD = 0.002  # a lone £, µ or Ü is no evidence against the commonest encoding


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
    is_near_tie = _WESTERN in scores and scores[best] < scores[_WESTERN] + _LEAST_LEAD
    return _WESTERN if is_near_tie else best or "utf-8"
