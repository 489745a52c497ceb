"""Starting a judge's server, and stopping it when it is idle."""
