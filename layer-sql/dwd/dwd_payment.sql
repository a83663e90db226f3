CREATE DATABASE IF NOT EXISTS dwd;

CREATE TABLE IF NOT EXISTS dwd.dwd_payment (
  payment_id BIGINT COMMENT '流水ID',
  order_id BIGINT COMMENT '订单ID',
  user_id BIGINT COMMENT '用户ID',
  payment_type STRING COMMENT '支付方式',
  amount DECIMAL(16,2) COMMENT '支付金额',
  payment_time TIMESTAMP COMMENT '支付时间'
) COMMENT 'The successful payments of the day, each once'
PARTITIONED BY (dt STRING)
STORED AS PARQUET;

-- A provider may report one success twice, under the same trade number.
INSERT OVERWRITE TABLE dwd.dwd_payment PARTITION (dt = '${dt}')
SELECT id, order_id, user_id, payment_type, amount, payment_time
FROM (
  SELECT id, order_id, user_id, payment_type, amount, payment_time,
    row_number() OVER (PARTITION BY trade_no ORDER BY id) AS report_number
  FROM ods.ods_payment_info
  WHERE dt = '${dt}' AND payment_status = 'SUCCESS'
) reports
WHERE report_number = 1;
