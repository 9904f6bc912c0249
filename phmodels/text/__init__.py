"""Pretrained text encoders, for any domain."""
