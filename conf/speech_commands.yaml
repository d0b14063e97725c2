# The digits of Google's Speech Commands v0.02 (Warden, 2018; CC BY 4.0): a 2.4 GB download.
#   ./run.sh --config conf/speech_commands.yaml
extends: custom.yaml

corpus:
  leave_out: [silent, short, duplicate]
  clips:
    pattern: "{word}/{speaker}_nohash_{take}.wav"
    words: [zero, one, two, three, four, five, six, seven, eight, nine]
    download:
      url: https://storage.googleapis.com/download.tensorflow.org/data/speech_commands_v0.02.tar.gz
      sha256: af14739ee7dc311471de98f5f9d2c9191b18aedfe957f4a6ff791c709868ff58
