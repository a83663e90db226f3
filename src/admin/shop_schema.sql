CREATE TABLE user_info (
  id {key} PRIMARY KEY,
  login_name VARCHAR(40) NOT NULL,
  real_name VARCHAR(40),
  phone VARCHAR(20),
  email VARCHAR(80),
  id_card VARCHAR(18),
  gender VARCHAR(8),
  birthday DATE,
  create_time DATETIME NOT NULL
){table_options};

CREATE TABLE product_info (
  id {key} PRIMARY KEY,
  product_name VARCHAR(80) NOT NULL,
  category VARCHAR(40),
  price DECIMAL(12,2) NOT NULL,
  create_time DATETIME NOT NULL
){table_options};

CREATE TABLE order_info (
  id {key} PRIMARY KEY,
  user_id BIGINT NOT NULL,
  order_status VARCHAR(16) NOT NULL,
  total_amount DECIMAL(16,2) NOT NULL,
  consignee VARCHAR(40),
  consignee_phone VARCHAR(20),
  delivery_address VARCHAR(200),
  create_time DATETIME NOT NULL,
  operate_time DATETIME
){table_options};

CREATE TABLE order_detail (
  id {key} PRIMARY KEY,
  order_id BIGINT NOT NULL,
  product_id BIGINT NOT NULL,
  quantity INT NOT NULL,
  unit_price DECIMAL(12,2) NOT NULL,
  discount DECIMAL(12,2),
  create_time DATETIME NOT NULL
){table_options};

CREATE TABLE payment_info (
  id {key} PRIMARY KEY,
  order_id BIGINT NOT NULL,
  user_id BIGINT NOT NULL,
  trade_no VARCHAR(32) NOT NULL,
  payment_type VARCHAR(16) NOT NULL,
  payment_status VARCHAR(16) NOT NULL,
  amount DECIMAL(16,2) NOT NULL,
  payment_time DATETIME NOT NULL
){table_options};

CREATE TABLE daily_dashboard (
  dt DATE NOT NULL PRIMARY KEY,
  total_users BIGINT NOT NULL,
  new_users BIGINT NOT NULL,
  order_count BIGINT NOT NULL,
  buyer_count BIGINT NOT NULL,
  gmv DECIMAL(18,2) NOT NULL,
  avg_order_amount DECIMAL(18,2),
  payment_count BIGINT NOT NULL,
  payer_count BIGINT NOT NULL,
  paid_amount DECIMAL(18,2) NOT NULL
){table_options}
