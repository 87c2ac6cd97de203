def is_brief(run: dict) -> tuple[bool, str]:
    words = len(run["text"].split())
    return words <= 30, f"{words} words"
