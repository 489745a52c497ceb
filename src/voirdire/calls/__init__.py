"""Admitting, pacing, paying for and journaling calls. It knows no rubric."""
