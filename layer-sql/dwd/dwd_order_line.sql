CREATE DATABASE IF NOT EXISTS dwd;

CREATE TABLE IF NOT EXISTS dwd.dwd_order_line (
  line_id BIGINT COMMENT '明细ID',
  order_id BIGINT COMMENT '订单ID',
  user_id BIGINT COMMENT '用户ID',
  product_id BIGINT COMMENT '商品ID',
  category STRING COMMENT '类目',
  quantity INT COMMENT '数量',
  amount DECIMAL(16,2) COMMENT '优惠后金额',
  order_time TIMESTAMP COMMENT '下单时间'
) COMMENT 'The lines of the orders placed on the day, whether paid later or not'
PARTITIONED BY (dt STRING)
STORED AS PARQUET;

INSERT OVERWRITE TABLE dwd.dwd_order_line PARTITION (dt = '${dt}')
SELECT
  d.id,
  d.order_id,
  o.user_id,
  d.product_id,
  nvl(p.category, '未分类'),
  d.quantity,
  d.quantity * d.unit_price - nvl(d.discount, 0),
  o.create_time
FROM ods.ods_order_detail d
JOIN ods.ods_order_info o ON o.id = d.order_id AND o.dt = '${dt}'
LEFT JOIN ods.ods_product_info p ON p.id = d.product_id AND p.dt = '${dt}'
-- A line that the buyer took out stays in the source with a quantity of 0.
WHERE d.dt = '${dt}' AND d.quantity > 0;
