name: fastslow
channels:
  - conda-forge
dependencies:
  - python=3.15
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
