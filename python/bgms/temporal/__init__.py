"""Networks of repeated measures: diaries, panels and one person's series."""
