"""Reading what comes from outside: sitemaps, files of sessions and pages, logs, and sites."""
