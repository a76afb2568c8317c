"""Read a model's answer from its reply as a careful person would. What cannot be read is None, never a default."""

from fastslow.answers.choice import Reading, read_choice
from fastslow.answers.number import read_number

__all__ = ["Reading", "read_choice", "read_number"]
