CREATE DATABASE IF NOT EXISTS dws;

CREATE TABLE IF NOT EXISTS dws.dws_user_daily (
  user_id BIGINT COMMENT '用户ID',
  order_count BIGINT COMMENT '下单数',
  order_amount DECIMAL(18,2) COMMENT '下单金额',
  payment_count BIGINT COMMENT '支付笔数',
  paid_amount DECIMAL(18,2) COMMENT '支付金额'
) COMMENT 'What each user ordered and paid on the day'
PARTITIONED BY (dt STRING)
STORED AS PARQUET;

-- Each side is summed before the join. Joining lines to payments would multiply both.
WITH ordered AS (
  SELECT user_id, count(DISTINCT order_id) AS order_count, sum(amount) AS order_amount
  FROM dwd.dwd_order_line
  WHERE dt = '${dt}'
  GROUP BY user_id
), paid AS (
  SELECT user_id, count(*) AS payment_count, sum(amount) AS paid_amount
  FROM dwd.dwd_payment
  WHERE dt = '${dt}'
  GROUP BY user_id
)
INSERT OVERWRITE TABLE dws.dws_user_daily PARTITION (dt = '${dt}')
SELECT
  coalesce(o.user_id, p.user_id),
  nvl(o.order_count, 0),
  nvl(o.order_amount, 0),
  nvl(p.payment_count, 0),
  nvl(p.paid_amount, 0)
FROM ordered o
FULL OUTER JOIN paid p ON p.user_id = o.user_id;
