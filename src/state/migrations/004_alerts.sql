-- What a run was, and its last sign of life. `subject_key` is the same for every run of one command.
CREATE TABLE IF NOT EXISTS dwtasks_run_notes (
  run_id VARCHAR(64) NOT NULL PRIMARY KEY,
  subject_key VARCHAR(64) NOT NULL,
  command {long_text} NOT NULL,
  seen_at BIGINT NOT NULL,
  UNIQUE (subject_key, run_id)
) {table_options};

-- How each job and script last ended for a date.
CREATE TABLE IF NOT EXISTS dwtasks_steps (
  business_date VARCHAR(16) NOT NULL,
  step_key VARCHAR(64) NOT NULL,
  status VARCHAR(16) NOT NULL,
  recorded_at BIGINT NOT NULL,
  PRIMARY KEY (business_date, step_key)
) {table_options};

-- One failure, however often it repeats. `told` is how many of its `times` have been sent.
CREATE TABLE IF NOT EXISTS dwtasks_incidents (
  incident_key VARCHAR(64) NOT NULL PRIMARY KEY,
  subject_key VARCHAR(64) NOT NULL,
  status VARCHAR(16) NOT NULL,
  alert {long_text} NOT NULL,
  times INTEGER NOT NULL,
  told INTEGER NOT NULL,
  first_told_at BIGINT NOT NULL,
  told_at BIGINT NOT NULL,
  last_at BIGINT NOT NULL,
  UNIQUE (subject_key, incident_key)
) {table_options};

-- A robot's rate limit, and how many sendings to it have failed in a row.
CREATE TABLE IF NOT EXISTS dwtasks_paces (
  pace_key VARCHAR(64) NOT NULL PRIMARY KEY,
  rested_at BIGINT NOT NULL,
  failures INTEGER NOT NULL,
  tried_at BIGINT NOT NULL
) {table_options};

CREATE TABLE IF NOT EXISTS dwtasks_silences (
  silence_id VARCHAR(64) NOT NULL PRIMARY KEY,
  silence {long_text} NOT NULL,
  ends_at BIGINT NOT NULL
) {table_options};

-- Things that are done once, such as a day's summary.
CREATE TABLE IF NOT EXISTS dwtasks_marks (
  mark_key VARCHAR(64) NOT NULL PRIMARY KEY,
  recorded_at BIGINT NOT NULL
) {table_options};
