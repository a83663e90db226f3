project: shop
description: The payments of the last whole hour
schedule: 5 * * * *
period: hour
tasks:
  load: { run: ingest-layer layer-sql/hourly datax-jobs/hourly --date "$DATE", retries: 2 }

  # A passing fault is retried. Bad data ends the task well, so that it is not, and the SWITCH then fails the run.
  gate:
    run: quality-check quality-rules/hourly --date "$DATE" --exit-zero-on 3
    after: [load]
    retries: 2
    outputs: [status]
  verdict:
    after: [gate]
    switch: { '${status} == "failed"': bad_data }
    otherwise: good_data
  bad_data: { run: exit 3 }
  good_data: { run: echo "$DATE has passed" }
