"""The peer: connectorx_load.py URL QUERY PARTITIONS OUT.parquet"""

import sys

import connectorx
import pyarrow.parquet

url, query, partitions, target = sys.argv[1:]
split = {"partition_on": "id", "partition_num": int(partitions)} if int(partitions) > 1 else {}
batches = connectorx.read_sql(url, query, return_type="arrow_stream", batch_size=65536, **split)
with pyarrow.parquet.ParquetWriter(target, batches.schema, compression="snappy") as writer:
    for batch in batches:
        writer.write_batch(batch)
