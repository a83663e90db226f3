-- Which try of which of a scheduler's runs a run was. `key_digest` stands for `run_key`, which may be long.
CREATE TABLE IF NOT EXISTS dwtasks_tries (
  run_id VARCHAR(64) NOT NULL PRIMARY KEY,
  key_digest VARCHAR(64) NOT NULL,
  run_key {long_text} NOT NULL,
  try_number INTEGER NOT NULL,
  recorded_at BIGINT NOT NULL,
  UNIQUE (key_digest, run_id)
) {table_options};
