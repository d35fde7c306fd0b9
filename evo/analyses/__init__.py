"""Analyses that any campaign can name. Each gives findings, tables and a part of the report."""
