# The digits of Arabic Speech Commands (Ghandoura, Hjabo and Al Dakkak, 2021; CC BY 4.0): 30 speakers.
#   ./run.sh --config conf/arabic.yaml
extends: custom.yaml

corpus:
  clips:
    pattern: "{word}/{speaker}_NO_{take}.*"
    words: [zero, one, two, three, four, five, six, seven, eight, nine]
    download:
      url: https://github.com/abdulkaderghandoura/arabic-speech-commands-dataset/archive/72f3438212ff6cf8fbe5ae8068361840646429bd.zip
      folder: arabic-speech-commands-dataset-72f3438212ff6cf8fbe5ae8068361840646429bd/dataset
      samples_sha256: 0b9cac60448364fc481ed592bf189df96449ba0852db7afbbc0870c47a4309d5
