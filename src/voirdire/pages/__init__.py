"""The pages of the report, the viewer and the site, as HTML."""
