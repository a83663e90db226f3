project: shop
description: The shop's day, from its database to the dashboard
schedule: 0 2 * * *
# DolphinScheduler retries every failure alike, so only the tasks that reach another system have retries.
tasks:
  check_environment: { run: dwtasks doctor --date "$DATE" --alert, retries: 2 }
  create_tables: { run: ingest-layer layer-sql/ods --date "$DATE", after: [check_environment] }

  order_detail:
    { run: ingest-layer datax-jobs/ods/order_detail.json --date "$DATE" --first-load, after: [create_tables], retries: 2, priority: highest }
  order_info:
    { run: ingest-layer datax-jobs/ods/order_info.json --date "$DATE" --first-load, after: [create_tables], retries: 2, priority: high }
  payment_info: { run: ingest-layer datax-jobs/ods/payment_info.json --date "$DATE" --first-load, after: [create_tables], retries: 2 }
  user_info: { run: ingest-layer datax-jobs/ods/user_info.json --date "$DATE", after: [create_tables], retries: 2, priority: low }
  product_info: { run: ingest-layer datax-jobs/ods/product_info.json --date "$DATE", after: [create_tables], retries: 2, priority: lowest }
  ods_gate:
    run: quality-check quality-rules/ods --date "$DATE"
    after: [order_detail, order_info, payment_info, user_info, product_info]

  dwd: { run: ingest-layer dwd --date "$DATE", after: [ods_gate] }
  dws: { run: ingest-layer dws --date "$DATE", after: [dwd] }
  ads: { run: ingest-layer ads --date "$DATE", after: [dws] }
  ads_gate: { run: quality-check quality-rules/ads --date "$DATE", after: [ads] }
  export: { run: ingest-layer export --date "$DATE", after: [ads_gate], retries: 2, outputs: [rows_written] }

  # A channel that is down, or not set up yet, does not spoil a good run.
  announce:
    run: notify --level P3 --task shop_daily --type done --date "$DATE" --message '${rows_written} rows exported' --exit-zero-on 2,4,5
    after: [export]
