"""URLs that the sitemap lacks: goals, pages such as the basket, and the 404 page.

`patterns` tells which of them a request may be. A `StatusWatch` acts once the host has given its
status, and `exchanges` adds the blocks. No part of such a URL is stored, or put in a response.
"""
