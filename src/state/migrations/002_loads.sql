-- The last load of each job for each date. A job is its file and its parameters.
CREATE TABLE IF NOT EXISTS dwtasks_loads (
  job_key VARCHAR(64) NOT NULL,
  business_date VARCHAR(16) NOT NULL,
  run_key VARCHAR(64) NOT NULL,
  loaded_at BIGINT NOT NULL,
  source_columns {long_text} NOT NULL,
  target_columns {long_text} NOT NULL,
  PRIMARY KEY (job_key, business_date)
) {table_options};
