format: jb-book
root: introduction
parts:
  - caption: Tools
    chapters:
      - file: statistics
  - caption: "Part I: Prompting"
    chapters:
      - file: reanalysis
      - file: dualvis
      - file: replication
      - file: confidence
      - file: selective
  - caption: "Part III: Architecture"
    chapters:
      - file: sequences
  - caption: Manual
    chapters:
      - file: rerunning
      - file: own-data
      - file: endpoints
      - file: local-models
      - file: library
      - file: stored-results
      - file: references
