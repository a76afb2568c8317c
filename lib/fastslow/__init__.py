"""The library behind *Fast and Slow*, a study of System 1 and System 2 reasoning in language models."""
