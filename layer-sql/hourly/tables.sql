CREATE DATABASE IF NOT EXISTS ods;

CREATE EXTERNAL TABLE IF NOT EXISTS ods.ods_payment_hourly (
  id BIGINT COMMENT '流水ID',
  order_id BIGINT COMMENT '订单ID',
  payment_status STRING COMMENT '支付状态',
  amount DECIMAL(16,2) COMMENT '支付金额',
  payment_time TIMESTAMP COMMENT '支付时间'
) COMMENT 'Payment reports of the hour, for those who cannot wait for the night'
PARTITIONED BY (dt STRING, `hour` STRING)
STORED AS PARQUET
LOCATION '${warehouse_dir}/ods.db/ods_payment_hourly';
