"""`voirdire.judge`: one answer through the panel, with no Prefect and nothing published."""
