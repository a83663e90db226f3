CREATE DATABASE IF NOT EXISTS ads;

CREATE TABLE IF NOT EXISTS ads.ads_daily_dashboard (
  total_users BIGINT COMMENT '累计用户数',
  new_users BIGINT COMMENT '新增用户数',
  order_count BIGINT COMMENT '下单数',
  buyer_count BIGINT COMMENT '下单人数',
  gmv DECIMAL(18,2) COMMENT '下单金额',
  avg_order_amount DECIMAL(18,2) COMMENT '笔单价',
  payment_count BIGINT COMMENT '支付笔数',
  payer_count BIGINT COMMENT '支付人数',
  paid_amount DECIMAL(18,2) COMMENT '支付金额'
) COMMENT 'The daily dashboard, which datax-jobs/export reads by position'
PARTITIONED BY (dt STRING)
STORED AS PARQUET;

INSERT OVERWRITE TABLE ads.ads_daily_dashboard PARTITION (dt = '${dt}')
SELECT
  (SELECT count(*) FROM dwd.dwd_user WHERE dt = '${dt}'),
  (SELECT count(*) FROM dwd.dwd_user WHERE dt = '${dt}' AND register_date = to_date('${window_start}')),
  order_count,
  buyer_count,
  gmv,
  avg_order_amount,
  payment_count,
  payer_count,
  paid_amount
FROM dws.dws_trade_daily
WHERE dt = '${dt}';
