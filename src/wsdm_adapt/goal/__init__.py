"""What a site does for `goal`: visitors' remarks, their searches, and other sites."""
