"""From a policy's suggestions to the block's links and HTML."""
