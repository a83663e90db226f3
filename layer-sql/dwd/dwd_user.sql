CREATE DATABASE IF NOT EXISTS dwd;

CREATE TABLE IF NOT EXISTS dwd.dwd_user (
  user_id BIGINT COMMENT '用户ID',
  real_name STRING COMMENT '姓名',
  phone STRING COMMENT '手机号',
  gender STRING COMMENT '性别: M, F',
  birthday DATE COMMENT '生日',
  register_date DATE COMMENT '注册日期'
) COMMENT 'Every user up to the day, cleaned'
PARTITIONED BY (dt STRING)
STORED AS PARQUET;

INSERT OVERWRITE TABLE dwd.dwd_user PARTITION (dt = '${dt}')
SELECT
  id,
  trim(real_name),
  IF(phone RLIKE '^1[3-9][0-9]{9}$', phone, NULL),
  CASE WHEN upper(gender) IN ('M', '男') THEN 'M' WHEN upper(gender) IN ('F', '女') THEN 'F' END,
  birthday,
  to_date(create_time)
FROM ods.ods_user_info
WHERE dt = '${dt}';
