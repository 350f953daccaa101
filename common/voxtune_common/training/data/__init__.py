"""From a dataset's clips to each update's batches."""
