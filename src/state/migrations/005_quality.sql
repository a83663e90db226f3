-- What each rule last found for a date. `table_key` stands for the table or files, and `entry_key` for a rule file's
-- entry on them. `finding` is JSON.
CREATE TABLE IF NOT EXISTS dwtasks_findings (
  table_key VARCHAR(64) NOT NULL,
  business_date VARCHAR(16) NOT NULL,
  entry_key VARCHAR(64) NOT NULL,
  rule_key VARCHAR(64) NOT NULL,
  table_name {long_text} NOT NULL,
  rule_name {long_text} NOT NULL,
  status VARCHAR(16) NOT NULL,
  finding {long_text} NOT NULL,
  version VARCHAR(64) NOT NULL,
  run_id VARCHAR(64) NOT NULL,
  recorded_at BIGINT NOT NULL,
  PRIMARY KEY (table_key, business_date, entry_key, rule_key)
) {table_options};

-- The figures that baselines are made of. With an empty date, the columns that a table was last accepted with.
CREATE TABLE IF NOT EXISTS dwtasks_figures (
  figure_key VARCHAR(64) NOT NULL,
  business_date VARCHAR(16) NOT NULL,
  figure {long_text} NOT NULL,
  version VARCHAR(64) NOT NULL,
  recorded_at BIGINT NOT NULL,
  PRIMARY KEY (figure_key, business_date)
) {table_options};

-- Never changed or pruned. The latest row for a rule and a date stands.
CREATE TABLE IF NOT EXISTS dwtasks_waivers (
  business_date VARCHAR(16) NOT NULL,
  rule_key VARCHAR(64) NOT NULL,
  recorded_at BIGINT NOT NULL,
  table_name {long_text} NOT NULL,
  rule_name {long_text} NOT NULL,
  withdrawn INTEGER NOT NULL,
  reason {long_text} NOT NULL,
  given_by {long_text} NOT NULL,
  PRIMARY KEY (business_date, rule_key, recorded_at)
) {table_options};
