-- The source's tables as they are. The jobs in datax-jobs/ods write into these partitions: Parquet by name, text by position.
CREATE DATABASE IF NOT EXISTS ods;

CREATE EXTERNAL TABLE IF NOT EXISTS ods.ods_user_info (
  id BIGINT COMMENT '用户ID',
  login_name STRING COMMENT '登录名',
  real_name STRING COMMENT '姓名',
  phone STRING COMMENT '手机号',
  email STRING COMMENT '邮箱',
  id_card STRING COMMENT '身份证号',
  gender STRING COMMENT '性别',
  birthday DATE COMMENT '生日',
  create_time TIMESTAMP COMMENT '注册时间'
) COMMENT 'Users: a full snapshot each day'
PARTITIONED BY (dt STRING)
STORED AS PARQUET
LOCATION '${warehouse_dir}/ods.db/ods_user_info';

CREATE EXTERNAL TABLE IF NOT EXISTS ods.ods_product_info (
  id BIGINT COMMENT '商品ID',
  product_name STRING COMMENT '商品名称',
  category STRING COMMENT '类目',
  price DECIMAL(12,2) COMMENT '标价',
  create_time TIMESTAMP COMMENT '上架时间'
) COMMENT 'Products: a full snapshot each day'
PARTITIONED BY (dt STRING)
ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'
STORED AS TEXTFILE
LOCATION '${warehouse_dir}/ods.db/ods_product_info';

CREATE EXTERNAL TABLE IF NOT EXISTS ods.ods_order_info (
  id BIGINT COMMENT '订单ID',
  user_id BIGINT COMMENT '用户ID',
  order_status STRING COMMENT '订单状态',
  total_amount DECIMAL(16,2) COMMENT '订单金额',
  consignee STRING COMMENT '收货人',
  consignee_phone STRING COMMENT '收货人电话',
  delivery_address STRING COMMENT '收货地址',
  create_time TIMESTAMP COMMENT '下单时间',
  operate_time TIMESTAMP COMMENT '最后修改时间'
) COMMENT 'Orders placed or changed on the day'
PARTITIONED BY (dt STRING)
STORED AS PARQUET
LOCATION '${warehouse_dir}/ods.db/ods_order_info';

CREATE EXTERNAL TABLE IF NOT EXISTS ods.ods_order_detail (
  id BIGINT COMMENT '明细ID',
  order_id BIGINT COMMENT '订单ID',
  product_id BIGINT COMMENT '商品ID',
  quantity INT COMMENT '数量',
  unit_price DECIMAL(12,2) COMMENT '单价',
  discount DECIMAL(12,2) COMMENT '优惠金额',
  create_time TIMESTAMP COMMENT '下单时间'
) COMMENT 'Order lines added on the day'
PARTITIONED BY (dt STRING)
STORED AS PARQUET
LOCATION '${warehouse_dir}/ods.db/ods_order_detail';

CREATE EXTERNAL TABLE IF NOT EXISTS ods.ods_payment_info (
  id BIGINT COMMENT '流水ID',
  order_id BIGINT COMMENT '订单ID',
  user_id BIGINT COMMENT '用户ID',
  trade_no STRING COMMENT '交易号',
  payment_type STRING COMMENT '支付方式',
  payment_status STRING COMMENT '支付状态',
  amount DECIMAL(16,2) COMMENT '支付金额',
  payment_time TIMESTAMP COMMENT '支付时间'
) COMMENT 'Payment reports of the day, failed and repeated ones included'
PARTITIONED BY (dt STRING)
STORED AS PARQUET
LOCATION '${warehouse_dir}/ods.db/ods_payment_info';
