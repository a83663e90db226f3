# An online shop's warehouse. Relative paths start at this file's folder.
timezone: Asia/Shanghai
partition: { column: dt, format: yyyy-MM-dd }
state: sqlite:var/state.db # mysql://… when several workers share it

warehouse: lake
connections:
  lake: { url: "file:var/warehouse" } # or, for Hive or Spark, hive2://USER@HOST:10000

variables:
  # For MySQL, change this one to jdbc:mysql://HOST:3306/DATABASE. SQLite needs no user or password.
  source_url: "jdbc:sqlite:var/shop.db"
  source_user: etl
  source_password: { env: SHOP_PASSWORD }
  report_url: "jdbc:sqlite:var/report.db"
  report_user: etl
  report_password: { env: REPORT_PASSWORD }

owners:
  "ods.*": ingest-team
  "*": warehouse-team

layers:
  ods: [layer-sql/ods, datax-jobs/ods]
  dwd: [layer-sql/dwd]
  dws: [layer-sql/dws]
  ads: [layer-sql/ads]
  export: [datax-jobs/export]

alerts:
  channels:
    oncall: { kind: dingtalk, webhook: { env: DINGTALK_WEBHOOK }, secret: { env: DINGTALK_SECRET } }
    team: { kind: wecom, webhook: { env: WECOM_WEBHOOK } }
    # mail: { kind: email, host: smtp.example.com, username: etl@example.com, password: { env: SMTP_PASSWORD }, to: [data@example.com] }
  routes:
    - { levels: [P0, P1], to: [oncall, team] }
    - { levels: [P2, P3], to: [team] }

sensors:
  orders_ready: { all: [{ passed: ods.ods_order_info }, { passed: ods.ods_order_detail }] }
