"""Holds smoke_n to the figures of docs/model_card.md."""
