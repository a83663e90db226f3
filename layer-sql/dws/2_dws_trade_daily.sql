CREATE DATABASE IF NOT EXISTS dws;

CREATE TABLE IF NOT EXISTS dws.dws_trade_daily (
  order_count BIGINT COMMENT '下单数',
  buyer_count BIGINT COMMENT '下单人数',
  gmv DECIMAL(18,2) COMMENT '下单金额',
  avg_order_amount DECIMAL(18,2) COMMENT '笔单价',
  payment_count BIGINT COMMENT '支付笔数',
  payer_count BIGINT COMMENT '支付人数',
  paid_amount DECIMAL(18,2) COMMENT '支付金额'
) COMMENT 'The trade of the day, in one row'
PARTITIONED BY (dt STRING)
STORED AS PARQUET;

INSERT OVERWRITE TABLE dws.dws_trade_daily PARTITION (dt = '${dt}')
SELECT
  nvl(sum(order_count), 0),
  count(IF(order_count > 0, user_id, NULL)),
  nvl(sum(order_amount), 0),
  round(sum(order_amount) / sum(order_count), 2),
  nvl(sum(payment_count), 0),
  count(IF(payment_count > 0, user_id, NULL)),
  nvl(sum(paid_amount), 0)
FROM dws.dws_user_daily
WHERE dt = '${dt}';
