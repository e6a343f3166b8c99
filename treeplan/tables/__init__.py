"""What `treeplan prepare` turns into Parquet: CSV, JSON, workbooks and the public data sets."""
