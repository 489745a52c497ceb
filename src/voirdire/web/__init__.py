"""The servers of the viewer and the labelling pages."""
