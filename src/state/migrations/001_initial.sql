-- Times are milliseconds since 1970.

CREATE TABLE IF NOT EXISTS dwtasks_migrations (
  version INTEGER NOT NULL PRIMARY KEY
) {table_options};

CREATE TABLE IF NOT EXISTS dwtasks_runs (
  run_id VARCHAR(64) NOT NULL PRIMARY KEY,
  task VARCHAR(64) NOT NULL,
  run_key VARCHAR(64),
  business_date VARCHAR(16),
  host VARCHAR(255) NOT NULL,
  pid BIGINT NOT NULL,
  started_at BIGINT NOT NULL,
  finished_at BIGINT,
  status VARCHAR(16) NOT NULL,
  exit_code INTEGER,
  result {long_text},
  -- The one way to ask for an index that both engines can repeat.
  UNIQUE (run_key, run_id)
) {table_options};

CREATE TABLE IF NOT EXISTS dwtasks_leases (
  name VARCHAR(64) NOT NULL PRIMARY KEY,
  fence BIGINT NOT NULL,
  host VARCHAR(255) NOT NULL,
  pid BIGINT NOT NULL,
  expires_at BIGINT NOT NULL
) {table_options};

CREATE TABLE IF NOT EXISTS dwtasks_writes (
  write_key VARCHAR(64) NOT NULL PRIMARY KEY,
  target {long_text} NOT NULL,
  run_id VARCHAR(64) NOT NULL,
  status VARCHAR(16) NOT NULL,
  recorded_at BIGINT NOT NULL
) {table_options};

CREATE TABLE IF NOT EXISTS dwtasks_outbox (
  channel VARCHAR(128) NOT NULL,
  fingerprint VARCHAR(64) NOT NULL,
  alert {long_text} NOT NULL,
  queued_at BIGINT NOT NULL,
  claimed_until BIGINT NOT NULL,
  attempts INTEGER NOT NULL,
  PRIMARY KEY (channel, fingerprint)
) {table_options};

CREATE TABLE IF NOT EXISTS dwtasks_verdicts (
  table_name VARCHAR(260) NOT NULL,
  version VARCHAR(64) NOT NULL,
  rule_file VARCHAR(400) NOT NULL,
  business_date VARCHAR(16) NOT NULL,
  passed INTEGER NOT NULL,
  run_id VARCHAR(64) NOT NULL,
  PRIMARY KEY (table_name, business_date, rule_file)
) {table_options};

CREATE TABLE IF NOT EXISTS dwtasks_labels (
  connection_name VARCHAR(128) NOT NULL,
  table_name VARCHAR(260) NOT NULL,
  column_name VARCHAR(255) NOT NULL,
  label VARCHAR(16) NOT NULL,
  info_type VARCHAR(64),
  confidence DOUBLE PRECISION NOT NULL,
  review INTEGER NOT NULL,
  reason {long_text} NOT NULL,
  PRIMARY KEY (connection_name, table_name, column_name)
) {table_options};

CREATE TABLE IF NOT EXISTS dwtasks_sensor_keys (
  sensor_key VARCHAR(64) NOT NULL PRIMARY KEY,
  acknowledged INTEGER NOT NULL
) {table_options};
