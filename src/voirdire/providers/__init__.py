"""The kinds of judge, and the pool of a project's judges.

builtin/ has a module or package for each provider, and base.py the two classes that they extend.
http/, batch/ and launch/ hold what several of them share.
"""
