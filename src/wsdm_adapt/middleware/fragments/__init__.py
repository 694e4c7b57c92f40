"""Views that the page itself reports: those of cached, static and prefetched pages."""
