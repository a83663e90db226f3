-- Orders as a shop has them: keys, money, Chinese text, times and NULLs. Hashes of the id stand in for random numbers.
CREATE TABLE {table} (
  id BIGINT PRIMARY KEY,
  user_id INT NOT NULL,
  province_id INT NOT NULL,
  items INT NOT NULL,
  coupon_id INT,
  amount DECIMAL(16,2) NOT NULL,
  discount DECIMAL(16,2),
  trade_no VARCHAR(32) NOT NULL,
  consignee VARCHAR(50) NOT NULL,
  address VARCHAR(200),
  created DATETIME NOT NULL,
  paid DATETIME
)
SELECT
  id,
  x % 500000 AS user_id,
  y % 34 AS province_id,
  1 + z % 9 AS items,
  CASE WHEN y % 10 < 3 THEN x % 200 END AS coupon_id,
  z % 1000000 / 100 AS amount,
  CASE WHEN x % 10 < 6 THEN y % 5000 / 100 END AS discount,
  RIGHT(SHA1(id), 20) AS trade_no,
  CONCAT(MID('王李张刘陈杨黄赵吴周徐孙马朱胡郭', 1 + x % 16, 1), MID('子梓浩宇欣雨思一俊佳若嘉文晨博诗明语', 1 + y % 18, 1),
    MID('涵轩然怡琪豪桐萱杰彤航睿妍泽瑶阳悦凯', 1 + z % 18, 1)) AS consignee,
  CASE WHEN z % 20 > 0 THEN CONCAT(
    ELT(1 + y % 7, '天津市和平区', '重庆市渝中区', '福建省厦门市思明区', '山东省青岛市崂山区', '陕西省西安市雁塔区', '湖南省长沙市岳麓区', '辽宁省大连市中山区'),
    ELT(1 + x % 5, '滨江路', '迎宾大道', '文化街', '学府路', '高新南路'), z % 997, '号', x % 31, '幢', 101 + y % 2399, '室') END AS address,
  '2024-01-01' + INTERVAL id * 10 SECOND AS created,
  CASE WHEN x % 100 < 85 THEN '2024-01-01' + INTERVAL id * 10 + z % 1800 SECOND END AS paid
FROM (
  SELECT seq AS id, CRC32(SHA1(seq)) AS x, CRC32(SHA1(seq + 0.1)) AS y, CRC32(SHA1(seq + 0.2)) AS z
  FROM seq_1_to_{rows} LIMIT {rows}
) hashes
