"""Links to other sites: from the indexes that `crawl` stores, and from a search endpoint."""
