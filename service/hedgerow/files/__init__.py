"""Files as people save them, turned into the messages that `replay`, `compare` and `publish` all use.

    source ─┬─ json_lines ────────────────────────────────────────────────┬─ blocks of keyed messages
            └─ delimited | workbook | parquet ─ header ─ table ─ tables/ ─┘

Nothing is guessed in silence: a judgement is reported as a note, and a real ambiguity is an error.
"""
