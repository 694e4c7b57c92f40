"""The queries for feedback and other sites. Their tables are made in `store/schema.py`."""
