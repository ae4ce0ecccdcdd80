"""One reader for each format. All yield raw rows, as `catint_spark.feeds.rows` describes them."""
