"""Predicting on files and watching cameras. No torch."""
