"""A module or package for each provider, under its name. Its `JUDGE` is the class that reads its entries.

Loading a config imports these modules, so they import their engines only when one is built.
"""
