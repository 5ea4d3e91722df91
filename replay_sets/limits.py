"""The stated limits on a prompt file. docs/replay-sets.md gives the main ones."""

MB = 1000**2

FILE_BYTES = 1000 * MB
DECOMPRESSED_BYTES = 2000 * MB
# A workbook's text is one table, which is read into memory whole.
WORKBOOK_TEXT_BYTES = 200 * MB
ROWS = 1_000_000
SPANS = 100_000  # in one OpenTelemetry export, which is read whole
TRAFFIC = 1_000_000_000  # the sum of a file's counts
ROW_CHARACTERS = 32 * MB
PROMPT_CHARACTERS = 4_000_000
METADATA_BYTES = 100_000  # of one prompt, as JSON
NESTING = 64
LABEL_CHARACTERS = 200
CATEGORIES = 1000
