"""Views that a script in the page reports: those of cached, static and prefetched pages."""
