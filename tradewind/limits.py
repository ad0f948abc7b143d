"""The stated limits. Input past one is refused quickly, with a message that names it."""

MAX_ID_BYTES = 1_024  # of any id, in UTF-8
MAX_TEXT_LENGTH = 8_192  # characters in a catalogue cell; a longer one is cut
MAX_BODY_BYTES = 32 * 2**20  # of one HTTP request or Kafka value
MAX_BATCH = 250_000  # records in one HTTP request or Kafka value
MAX_NESTING = 128  # levels of a JSON message
MAX_COLUMNS = 2_000  # of a table
MAX_QUANTITY = 1e9
MAX_PRICE = 1e13
MAX_HOURS_AHEAD = 24  # of an event's time, against the wall clock
MAX_K = 1_000  # results of one query
MAX_CART = 1_000  # items in the cart of one query
MAX_EXCLUDED = 10_000  # ids in one rule of a query, and how deep paging goes
