-- The writes of a script for a date. `operation` is the name by which the engine finds one that was sent.
CREATE TABLE IF NOT EXISTS dwtasks_statements (
  script_key VARCHAR(64) NOT NULL,
  statement_key VARCHAR(64) NOT NULL,
  kind VARCHAR(16) NOT NULL,
  tables_key VARCHAR(64) NOT NULL,
  status VARCHAR(16) NOT NULL,
  run_key VARCHAR(64) NOT NULL,
  place {long_text} NOT NULL,
  operation VARCHAR(255) NOT NULL,
  recorded_at BIGINT NOT NULL,
  PRIMARY KEY (script_key, statement_key)
) {table_options};

-- A backfill has a row until it has finished.
CREATE TABLE IF NOT EXISTS dwtasks_backfills (
  backfill_key VARCHAR(64) NOT NULL PRIMARY KEY,
  started_at BIGINT NOT NULL,
  dates_done INTEGER NOT NULL,
  -- Its last try, and when that began.
  run_id VARCHAR(64) NOT NULL,
  tried_at BIGINT NOT NULL
) {table_options};
