"""One module for each subcommand of `react-agent`."""
