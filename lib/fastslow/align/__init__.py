"""Part II: aligning a model to System 1 or System 2 answers, after Ziabari and others, *Reasoning on a Spectrum*."""
