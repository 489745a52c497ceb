"""The settings in voirdire.yaml."""
