"""A judge with `verdicts`: the user's prompt is sent as written, and the reply is read in their format."""
