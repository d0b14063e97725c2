# The Free Spoken Digit Dataset (CC BY-SA 4.0): six speakers, so a check that all runs, not a benchmark.
#   ./run.sh --config conf/fsdd.yaml
extends: custom.yaml

corpus:
  clips:
    pattern: "{word}_{speaker}_{take}.wav"
    takes: 15
    download:
      url: https://github.com/Jakobovski/free-spoken-digit-dataset/archive/26eb9aaf76e81b692f806f9140c2d2777410d7a1.zip
      folder: free-spoken-digit-dataset-26eb9aaf76e81b692f806f9140c2d2777410d7a1/recordings
      samples_sha256: 9456472cd99c066eb862c0dd703829fdea6fdaa7c1e3e5f5b8ba4456cb336bbf
