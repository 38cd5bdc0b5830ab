"""Policies and results, put into words for people."""
