"""The `wsdm-adapt` command: one module per subcommand."""
